"""Lines that produce the files that the Your agent page reads."""

LOGS = {
    "Your own loop": 'np.savetxt("lengths.txt", episode_lengths)',
    "pandas": 'pd.DataFrame({"length": episode_lengths}).to_csv("lengths.csv", index=False)',
    "Stable-Baselines3": 'env = Monitor(gym.make("CartPole-v1"), "run")  # writes run.monitor.csv',
    "TensorBoard": (
        'writer.add_scalar("episode_length", length, step)  # once for each episode\n'
        "# Then: tensorboard --logdir runs --samples_per_plugin scalars=100000\n"
        "# and download the chart's data as CSV."
    ),
}
POLICIES = {
    "PyTorch": 'torch.onnx.export(policy.eval(), torch.zeros(1, 4), "policy.onnx", external_data=False)',
    "Stable-Baselines3": (
        "class Probabilities(torch.nn.Module):\n"
        "    def __init__(self, policy):\n"
        "        super().__init__()\n"
        "        self.policy = policy\n\n"
        "    def forward(self, states):\n"
        "        hidden = self.policy.mlp_extractor.forward_actor(states)\n"
        "        return self.policy.action_net(hidden).softmax(dim=-1)\n\n\n"
        "policy = Probabilities(model.policy)\n"
        'torch.onnx.export(policy.eval(), torch.zeros(1, 4), "policy.onnx", external_data=False)'
    ),
}
