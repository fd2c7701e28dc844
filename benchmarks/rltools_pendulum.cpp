// RLtools' side of `benchmarks.rltools`: workload P, driven over standard input and output.
//
// The argument is the seed. Each request is a 32-bit count n. For n = 0 the agent learns from one more
// batch, and the answer is the seconds that took. Otherwise n observations follow, and the answer is the
// mean action in each, as a share of the largest torque. Observations and answers are 32-bit floats.

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

// The order matters. Without nn/operations_cpu_mux.h the layers would not call OpenBLAS.
#include <rl_tools/operations/cpu_mux.h>
#include <rl_tools/nn/optimizers/adam/instance/operations_generic.h>
#include <rl_tools/nn/operations_cpu_mux.h>
#include <rl_tools/rl/environments/pendulum/operations_cpu.h>
#include <rl_tools/rl/algorithms/ppo/loop/core/operations_generic.h>

using namespace rl_tools;
namespace ppo = rl::algorithms::ppo;
using Cpu = devices::DEVICE_FACTORY<>;
using Index = Cpu::index_t;
using Floats = numeric_types::Policy<float>;
using Task = rl::environments::Pendulum<rl::environments::pendulum::Specification<float, Index>>;
static_assert(Cpu::DEVICE_ID == devices::DeviceId::CPU_OPENBLAS);

// Its defaults give the rest: two layers of 64 ReLU, Adam at 0.001, and λ = 0.95.
struct WorkloadP : ppo::loop::core::DefaultParameters<Floats, Index, Task> {
    static constexpr Index N_ENVIRONMENTS = 4, ON_POLICY_RUNNER_STEPS_PER_ENV = 1024, BATCH_SIZE = 256;
    static constexpr Index EPISODE_STEP_LIMIT = 200;
    struct PPO_PARAMETERS : ppo::DefaultParameters<Floats, Index, BATCH_SIZE> {
        static constexpr Index N_EPOCHS = 2;
        static constexpr float GAMMA = 0.9, INITIAL_ACTION_STD = 2, ACTION_ENTROPY_COEFFICIENT = 0;
    };
};
using Loop = ppo::loop::core::Config<Floats, Index, Cpu::SPEC::RANDOM::ENGINE<>, Task, WorkloadP>;

template <Index Width>
using Row = Tensor<tensor::Specification<float, Index, tensor::Shape<Index, 1, 1, Width>, false>>;

Cpu cpu;
Loop::State<Loop> agent;

float seconds_to_learn() {
    auto start = std::chrono::steady_clock::now();
    step(cpu, agent);
    return std::chrono::duration<float>(std::chrono::steady_clock::now() - start).count();
}

float mean_action(const float* seen) {
    Row<3> observation;
    Row<1> action;
    for (Index i = 0; i < 3; i++) set(cpu, observation, seen[i], 0, 0, i);
    evaluate(cpu, agent.ppo.actor, observation, action, agent.actor_eval_buffers, agent.rng);
    return get(cpu, action, 0, 0, 0);
}

int main(int, char** arguments) {
    malloc(cpu, agent);
    init(cpu, agent, std::atoi(arguments[1]));
    for (std::uint32_t count; std::fread(&count, 4, 1, stdin); std::fflush(stdout)) {
        std::vector<float> seen(3 * count), answer;
        if (std::fread(seen.data(), 12, count, stdin) < count) return 1;
        if (count == 0) answer.push_back(seconds_to_learn());
        for (Index row = 0; row < count; row++) answer.push_back(mean_action(&seen[3 * row]));
        std::fwrite(answer.data(), 4, answer.size(), stdout);
    }
}
