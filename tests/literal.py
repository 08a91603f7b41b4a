"""DeepQAMVS's Eq. 1 to 14 word for word, with a loop over videos: the oracle for the fast decoder."""

import math

import torch
from torch.nn.functional import normalize

from storyreel.summarizer.features import column
from storyreel.summarizer.paper_form import PaperPointer


def attention(module, u, h):
    w1, w2 = module.w1.weight[0], torch.cat([module.keys.weight, module.w2_state.weight], dim=1)
    e = torch.tanh(torch.cat([u, h.expand(len(u), -1)], dim=1) @ w2.T) @ w1  # Eq. 8
    p = torch.softmax(e, dim=0)
    return p, p @ u  # Eq. 9


def policy_at(network, x, images, texts, actions, h):
    """`actions[v]` lists video v's frames not yet chosen. The last entry is for stopping."""
    actions = {v: a for v, a in actions.items() if a}
    in_video = {v: attention(network.frame_attention, x[a], h) for v, a in actions.items()}  # Eq. 3
    of_video, c = attention(network.video_attention, torch.stack([c for _, c in in_video.values()]), h)  # Eq. 4
    _, c_hat = attention(network.image_attention, images, h)  # Eq. 5
    of_text, c_tilde = attention(network.query_attention, texts[list(actions)], h)  # Eq. 6
    mu, _ = attention(network.mixing_attention, torch.stack([c, c_hat, network.unify(c_tilde)]), h)  # Eq. 7

    by_video, by_image, by_query = torch.zeros(3, len(x) + 1)
    for n, (v, a) in enumerate(actions.items()):
        by_video[a] = of_video[n] * in_video[v][0]  # Eq. 2
        by_query[a] = of_text[n] * in_video[v][0]
    left = [frame for a in actions.values() for frame in a]
    by_image[left] = torch.softmax(x[left] @ c_hat, dim=0)
    return mu[0] * by_video + mu[1] * by_image + mu[2] * by_query  # Eq. 1


def policy_with_stopping(network, x, actions, h):
    """The default form: Eq. 2 to 4, with one more key among the videos'."""
    in_video = {v: attention(network.frame_attention, x[a], h) for v, a in actions.items() if a}
    module = network.video_attention
    keys = torch.stack([*(module.keys.weight @ c for _, c in in_video.values()), network.stop_key])
    of_video = torch.softmax(torch.tanh(keys + module.w2_state.weight @ h) @ module.w1.weight[0], dim=0)
    policy = torch.zeros(len(x) + 1)
    for share, (v, (p, _)) in zip(of_video, in_video.items(), strict=False):
        policy[actions[v]] = share * p
    policy[-1] = of_video[-1]
    return policy


def decode(network, pool, length):
    """The likeliest frame at each step, and the whole distribution at each step, for a batch of one pool."""
    pool = pool.map(torch.as_tensor)
    in_time = pool.features[0, :, column("position")].argsort(stable=True).tolist()
    videos = pool.videos[0].tolist()
    actions = {v: [frame for frame in in_time if videos[frame] == v] for v in sorted(set(videos))}
    if is_paper := isinstance(network, PaperPointer):
        x = torch.zeros(len(videos), network.summary_state.hidden_size)
        for a in actions.values():
            x[a] = normalize(network.frame_encoder(network.reduce(pool.frames[0, a]))[0], dim=1)
        images = normalize(network.reduce(pool.guides[0]), dim=1)
    story = network.begin(pool)

    h = memory = torch.zeros(network.summary_state.hidden_size)
    picks, distributions = [], []
    for _ in range(length):
        if is_paper:
            distributions.append(policy_at(network, x, images, pool.texts[0], actions, h))
        else:  # The default form's inputs are its own affair; the equations over them are the paper's.
            x = network.see(story).frames[0]
            distributions.append(policy_with_stopping(network, x, actions, h))
        picks.append(pick := int(distributions[-1][:-1].argmax()))
        actions[videos[pick]].remove(pick)
        h, memory = network.summary_state(x[pick], (h, memory))
        story = network.note(pool, story, torch.tensor([pick]))
    return picks, distributions


def rewards(y, x, images):
    """Of the summary y, the frames x and the images: NumPy rows."""
    length = len(y)
    diversity = sum(1 - y[t] @ y[s] for t in range(length) for s in range(length) if s != t) / (
        length * (length - 1)
    )  # Eq. 10
    represented = math.exp(-sum(min(math.dist(frame, each) for each in y) for frame in x) / len(x))  # Eq. 11
    adapted = math.exp(-sum(min(math.dist(each, image) for image in images) for each in y) / length)  # Eq. 12
    rho = [sum(y[t] @ y[t + k] for k in (-1, 1) if 0 <= t + k < length) / 2 for t in range(length)]  # Eq. 14
    return [diversity, represented, adapted, sum(rho) / length]  # Eq. 13
