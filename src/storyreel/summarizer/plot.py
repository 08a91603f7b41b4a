"""The reward during training, as an SVG picture."""

import numpy as np

from storyreel.core.records import Floats
from storyreel.summarizer.rewards import FIRST_PHASE

LEFT, RIGHT, TOP, BOTTOM = 60, 700, 50, 320


def reward_plot(history: list[float], before: float, after: float, *, has_phases: bool) -> str:
    rewards, window = np.array(history), np.ones(max(len(history) // 20, 1))
    smooth = np.convolve(rewards, window, "same") / np.convolve(np.ones(len(rewards)), window, "same")
    low, high = rewards.min() - 1e-3, rewards.max() + 1e-3

    def height(reward: float) -> float:
        return BOTTOM - (reward - low) / (high - low) * (BOTTOM - TOP)

    def curve(values: Floats, style: str) -> str:
        points = " ".join(
            f"{x:.1f},{height(y):.1f}" for x, y in zip(np.linspace(LEFT, RIGHT, len(values)), values, strict=True)
        )
        return f'<polyline points="{points}" fill="none" {style}/>'

    def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'

    phase = LEFT + FIRST_PHASE * (RIGHT - LEFT)
    second_phase = [
        f'<path d="M{phase:.0f} {TOP}V{BOTTOM}" stroke="#888" stroke-dasharray="4"/>',
        text(phase + 6, TOP - 4, "coherence joins", "start"),
    ]
    parts = [
        '<rect width="720" height="370" fill="white"/>',
        text(
            LEFT, 24, f"Mean reward in training. On held-out queries: {before:.3f} before, {after:.3f} after", "start"
        ),
        *(f'<path d="M{LEFT} {height(y):.0f}H{RIGHT}" stroke="#ddd"/>' for y in np.linspace(low, high, 5)),
        *(text(LEFT - 6, height(y) + 4, f"{y:.2f}", "end") for y in np.linspace(low, high, 5)),
        *(
            text(LEFT + share * (RIGHT - LEFT), BOTTOM + 18, f"{share * len(history):.0f}")
            for share in (0, 0.25, 0.5, 0.75, 1)
        ),
        text((LEFT + RIGHT) / 2, BOTTOM + 38, "step"),
        *(second_phase if has_phases else ()),
        curve(rewards, 'stroke="#e8b9a5"'),
        curve(smooth, 'stroke="#b4461c" stroke-width="2"'),
    ]
    frame = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 370" font-family="sans-serif" font-size="13"'
    return f"<svg {frame}>{''.join(parts)}</svg>\n"
