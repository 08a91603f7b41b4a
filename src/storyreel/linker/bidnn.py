"""The bidirectional deep network: speech to picture and picture to speech, through shared central weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional

HIDDEN, CODE = 200, 100
DROPOUT = 0.2
BATCH, EPOCHS, MOST_STEPS = 100, 40, 3000
LEARNING_RATE = 1e-3


class BiDNN(nn.Module):
    """x1 is speech and x2 pictures, both standardised. With f = tanh, and only P and Q shared:

    z1 = f(P  f(A1 x1))    o1 = B1 f(Q  z1) ≈ x2
    z2 = f(Qᵀ f(A2 x2))    o2 = B2 f(Pᵀ z2) ≈ x1
    """

    def __init__(self, speech_width: int, picture_width: int) -> None:
        super().__init__()
        self.a1, self.a2 = nn.Linear(speech_width, HIDDEN), nn.Linear(picture_width, HIDDEN)
        self.p, self.q = nn.Linear(HIDDEN, CODE), nn.Linear(CODE, HIDDEN)
        self.q_back_bias, self.p_back_bias = nn.Parameter(torch.zeros(CODE)), nn.Parameter(torch.zeros(HIDDEN))
        self.b1, self.b2 = nn.Linear(HIDDEN, picture_width), nn.Linear(HIDDEN, speech_width)

    def speech_code(self, x1: Tensor) -> Tensor:
        """(B, speech) → z1 (B, CODE)"""
        return self.p(self.a1(x1).tanh()).tanh()

    def picture_code(self, x2: Tensor) -> Tensor:
        """(B, picture) → z2 (B, CODE)"""
        return (self.a2(x2).tanh() @ self.q.weight + self.q_back_bias).tanh()

    def to_picture(self, z1: Tensor) -> Tensor:
        """(B, CODE) → o1 (B, picture)"""
        return self.b1(self.q(z1).tanh())

    def to_speech(self, z2: Tensor) -> Tensor:
        """(B, CODE) → o2 (B, speech)"""
        return self.b2((z2 @ self.p.weight + self.p_back_bias).tanh())

    def embed(self, x1: Tensor, x2: Tensor) -> Tensor:
        """[z1; z2] (B, 2 CODE). Where a row of zeros stands for a missing modality, the other code is repeated."""
        z1, z2 = self.speech_code(x1), self.picture_code(x2)
        has_speech, has_picture = x1.any(dim=1, keepdim=True), x2.any(dim=1, keepdim=True)
        return torch.cat([torch.where(has_speech, z1, z2), torch.where(has_picture, z2, z1)], dim=1) * (
            has_speech | has_picture
        )

    def loss(self, x1: Tensor, x2: Tensor) -> Tensor:
        z1, z2 = self.speech_code(x1), self.picture_code(x2)
        o1, o2 = self.to_picture(functional.dropout(z1, DROPOUT)), self.to_speech(functional.dropout(z2, DROPOUT))
        # The paper has only the first two terms. Without the third, z1 and z2 could not stand in for each other.
        return functional.mse_loss(o1, x2) + functional.mse_loss(o2, x1) + functional.mse_loss(z1, z2)


def fit_bidnn(speech: Tensor, pictures: Tensor, seed: int = 0) -> BiDNN:
    """Row i of each is one segment's pair."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        network = BiDNN(speech.shape[1], pictures.shape[1])
        optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
        for _ in range(min(EPOCHS * -(-len(speech) // BATCH), MOST_STEPS)):
            rows = torch.randperm(len(speech))[:BATCH]
            optimiser.zero_grad()
            network.loss(speech[rows], pictures[rows]).backward()
            optimiser.step()
    return network.eval()
