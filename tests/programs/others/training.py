"""A few steps of training, beside many small tensors."""

import torch

torch.manual_seed(0)
torch.set_num_threads(1)
batches = [torch.randn(64, 512) for _ in range(1200)]
model = torch.nn.Sequential(torch.nn.Linear(512, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 1))
for batch in batches[::60]:
    loss = (model(batch) - batch[:, :1]).square().mean()
    model.zero_grad()
    loss.backward()
    with torch.no_grad():
        for weights in model.parameters():
            weights -= 0.001 * weights.grad
print(f"{loss.item():.3f} {sum(batch.sum().item() for batch in batches):.1f}")
