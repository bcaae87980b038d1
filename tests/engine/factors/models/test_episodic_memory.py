"""Episodic memory."""

from pytest import approx

from cogwire.factors import EpisodicMemory


def test_recall_returns_complete_episode():
    memory = EpisodicMemory()
    for colour, room in ("red", "kitchen"), ("blue", "hall"), ("red", "garden"):
        memory.store([f"colour={colour}", f"place={room}"])
    episode = memory.recall(["colour red"], decay=0.5)
    assert (episode.features, episode.probability) == (("colour=red", "place=garden"), approx(0.8))
    assert memory.recall(["colour=red", "place=kitchen"], decay=0.5).index == 0
    assert memory.recall(["colour=green"], decay=0.5) is None
    assert memory.recall(["colour=blue", "place=garden"]) is None
    assert memory.recall(["colour=blue", "place=garden"], mismatch=0.1).index == 2


def test_recall_finds_old_episode_without_underflow():
    memory = EpisodicMemory()
    for index in range(5000):
        memory.store([f"day={index}"])
    assert memory.recall(["day=0"], decay=0.5).probability == 1
