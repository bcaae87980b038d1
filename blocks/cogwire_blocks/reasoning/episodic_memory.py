from collections.abc import Sequence
from itertools import islice

import numpy as np

from cogwire.factors import RetrievedEpisode, rejoin_label
from cogwire.runtime import Cause, Graph, Number, Query, SignalInput, SignalOutput, State, Table, view
from cogwire_blocks._level_checks import require_non_negative
from cogwire_blocks.reasoning._factor_block import WorkspaceBlock, get_active_levels

MAX_GRAPH_EPISODES, MAX_GRAPH_FEATURES = 8, 6  # more would not be legible


class EpisodicMemory(WorkspaceBlock):
    """Stores episodes, and retrieves the one that best matches a cue.

    Whenever a feature rises at `in`, all active features there become an episode. If the block shares its
    working memory with `rules`, each cycle that changes the facts becomes one too.

    A cue retrieves one complete episode, never a blend. Of those that match, recent ones are more probable.
    """

    icon = "history"

    in_ = SignalInput("The current features, such as colour red, place hall.", levels=True)
    cue = SignalInput("Part of an episode. A feature below level 1 may be missing from it.", levels=True)
    out = SignalOutput("The features of the retrieved episode.")
    match = SignalOutput("Its probability, as episode_0 for the first and so on, or else no_match.")

    decay = Number(0.9, "Each later episode multiplies an episode's prior by this.", 1e-9, 1)
    mismatch = Number(0.0, "The weight of an episode for each feature of the cue that it lacks.", 0, 1)

    latest_cue = State(dict[str, float]())

    def on_facts_changed(self) -> None:
        self.workspace.episodes.store(self.workspace.memory.get_facts())

    def learns_from(self, port: str) -> bool:
        return port != "cue"

    def run(self) -> None:
        episodes = self.workspace.episodes
        if self.cue.frame:
            cue = get_active_levels(self.cue.levels)
            cue = rejoin_label(cue, lambda name, value: episodes.has_feature(f"{name}={value}"))
            self.latest_cue = cue or self.latest_cue
            episode = self._recall_episode() if cue else None
            self.out.hold(dict.fromkeys(episode.features if episode else (), 1.0), repeat=self.cue.rose)
            match = {f"episode_{episode.index}": episode.probability} if episode else {"no_match": 1.0}
            self.match.hold(match if cue else {}, repeat=self.cue.rose)
        if self.in_.frame and self.in_.rose:
            episodes.store(require_non_negative(get_active_levels(self.in_.levels)))

    def _recall_episode(self) -> RetrievedEpisode | None:
        return self.workspace.episodes.recall(self.latest_cue, self.decay, self.mismatch)

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        return [Cause("cue", feature) for feature in self.cue.levels] or None

    @view("Episodes", Table, shown=True)
    def list_episodes(self, query: Query) -> Table:
        episodes, best = self.workspace.episodes.episodes, self._recall_episode()
        probabilities = best.probabilities.tolist() if best else [0.0] * len(episodes)
        rows = ((i, ", ".join(episodes[i]), probabilities[i]) for i in reversed(range(len(episodes))))
        columns = "Episode", "Features", "Probability"
        if query.search or query.sort is not None:
            return Table.of(columns, rows, query)
        return Table(columns, list(islice(rows, query.limit)), len(episodes))

    @view("Graph", Graph)
    def draw_graph(self, query: Query) -> Graph:
        """The most probable episodes and their features."""
        nodes, edges = dict[str, float](), []
        probabilities = best.probabilities if (best := self._recall_episode()) else np.zeros(0)
        for index in (-probabilities).argsort(kind="stable")[:MAX_GRAPH_EPISODES].tolist():
            nodes[f"episode_{index}"] = probability = float(probabilities[index])
            for feature in self.workspace.episodes.episodes[index][:MAX_GRAPH_FEATURES]:
                nodes[feature] = nodes.get(feature, 0.0) + probability
                edges.append((f"episode_{index}", feature, ""))
        return Graph(nodes, edges)
