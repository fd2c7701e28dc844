// Plays one recorded episode on a canvas. It holds no physics: it only draws what it is given.
const LEFT = "#2384c6", RIGHT = "#e08214", GREY = "#8593a2";
const players = new WeakMap();

function draw(canvas, episode, time) {
  const ratio = window.devicePixelRatio, width = canvas.clientWidth, height = canvas.clientHeight;
  canvas.width = width * ratio;
  canvas.height = height * ratio;
  const pen = canvas.getContext("2d"), style = getComputedStyle(canvas);
  pen.scale(ratio, ratio);
  pen.lineCap = pen.lineJoin = "round";
  const line = (colour, thickness, ...points) => {
    pen.strokeStyle = colour;
    pen.lineWidth = thickness;
    pen.beginPath();
    points.forEach((point) => pen.lineTo(...point));
    pen.stroke();
  };

  const step = Math.floor(time), metre = Math.min(width / 5.6, 160), ground = height - 26;
  const between = (values) => values[step] + (time - step) * ((values[step + 1] ?? values[step]) - values[step]);
  const across = (position) => width / 2 + position * metre;
  line(GREY, 2, [across(-episode.trackLimit), ground], [across(episode.trackLimit), ground]);
  pen.font = `12px ${style.fontFamily}`;
  pen.textAlign = "center";
  pen.fillStyle = GREY;
  for (const mark of [-episode.trackLimit, 0, episode.trackLimit]) {
    line(GREY, 2, [across(mark), ground - (mark ? 12 : 0)], [across(mark), ground + 6]);
    pen.fillText(`${mark} m`, across(mark), ground + 21);
  }

  const x = across(between(episode.positions)), half = Math.max(0.25 * metre, 20), top = ground - 28, pole = 150;
  const tip = (angle) => [x + pole * Math.sin(angle), top - pole * Math.cos(angle)];
  pen.setLineDash([3, 6]);
  line(GREY, 1, tip(-episode.angleLimit), [x, top], tip(episode.angleLimit));
  pen.setLineDash([]);
  pen.beginPath();
  pen.roundRect(x - half, top, 2 * half, 25, 5);
  pen.fill();
  line(style.color, 7, [x, top], tip(between(episode.angles)));

  if (step < episode.actions.length) {
    const way = episode.actions[step] ? 1 : -1, point = x - way * (half + 5), y = top + 12;
    const colour = way > 0 ? RIGHT : LEFT;
    line(colour, 4, [point - way * 30, y], [point, y]);
    line(colour, 4, [point - way * 9, y - 7], [point, y], [point - way * 9, y + 7]);
  }
}

export default function ({ data: episode, parentElement }) {
  const find = (selector) => parentElement.querySelector(selector);
  const length = episode.actions.length, identity = JSON.stringify(episode);
  let player = players.get(parentElement);
  cancelAnimationFrame(player?.frame);
  if (player?.identity !== identity) {
    if (!player && episode.scrollTo) find(".replay").scrollIntoView({ block: "nearest", behavior: "smooth" });
    player = { identity, time: 0, playing: !matchMedia("(prefers-reduced-motion: reduce)").matches };
    players.set(parentElement, player);
  }

  find("input").max = length;
  find("input").oninput = (event) => Object.assign(player, { time: Number(event.target.value), playing: false });
  find("button").onclick = () => {
    player.playing = !player.playing;
    if (player.time >= length) player.time = 0;
  };

  let before, shown;
  const tick = (now) => {
    if (player.playing) player.time = Math.min(player.time + (now - (before ?? now)) / 1000 / episode.timeStep, length);
    if (player.time >= length) player.playing = false;
    before = now;
    const look = `${player.time} ${player.playing} ${find("canvas").clientWidth}`;
    if (look !== shown) {
      shown = look;
      const step = Math.floor(player.time), chance = episode.probabilities[Math.min(step, length - 1)];
      const event = step < length ? `pushes ${episode.actions[step] ? "right" : "left"}` : episode.ending.toLowerCase();
      draw(find("canvas"), episode, player.time);
      find("input").value = step;
      find("button").textContent = player.playing ? "Pause" : "Play";
      find(".step").textContent = `Step ${step} of ${length}: ${event}`;
      find(".chance").textContent = `P(push right) ${chance.toFixed(2)}`;
      find(".bar div").style.width = `${100 * chance}%`;
    }
    player.frame = requestAnimationFrame(tick);
  };
  player.frame = requestAnimationFrame(tick);
  return () => cancelAnimationFrame(player.frame);
}
