"""Akoglu, McGlohon and Faloutsos's OddBall: nodes whose egonets break the graph's power laws."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OutlierMixin

from fairflag.arguments import CONTAMINATION, check_choice, check_contamination, check_whole
from fairflag.arrays import Floats, Integers, Matrix, Positions
from fairflag.detectors.algorithms.egonets import Egonets, measure_egonets
from fairflag.detectors.algorithms.matrices import nearest, unique_rows
from fairflag.detectors.base import TIE_PRECISION, threshold_for, warn_of_ties
from fairflag.detectors.preprocessing.encoding import fit_encoder
from fairflag.detectors.preprocessing.groups import read_protected
from fairflag.detectors.preprocessing.tables import as_table, column_names
from fairflag.errors import InputError

# Each law predicts the measure that it is named for from another.
_PREDICTORS = {"edges": "neighbors", "weight": "edges", "eigenvalue": "weight"}


@dataclass(repr=False, eq=False)
class OddBall(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Flag the nodes of a graph, or the rows of a table, whose neighbourhoods look unusual.

    Three power laws are fitted over all egonets: edges against neighbours (broken by stars and
    cliques), weight against edges (by heavy neighbourhoods), and leading eigenvalue against weight
    (by one dominant edge). Under a law, a node with value y where ŷ is expected scores
    max(y, ŷ) / min(y, ŷ) · log(|y − ŷ| + 1). A node with no edges scores 0.

    A new row would change the graph, so there is no `predict`, `outlier_score` or `save`. Use
    `fit_predict` and `outlier_scores_`.

    Parameters
    ----------
    contamination : float
        The share of the rows to flag.
    law : {"all", "edges", "weight", "eigenvalue"}
        Score by one law, or by the sum of the three.
    graph : {"auto", "adjacency", "neighbors"}
        "adjacency" reads X as edge weights, without loops, and with the larger weight where the two
        directions differ. "neighbors" joins each distinct row of a standardised table to its
        nearest, with weight 1 + distance / mean distance. "auto" takes a square sparse matrix as
        the first, and anything else as the second.
    n_neighbors : int
        How many rows each is joined to.

    Attributes
    ----------
    outlier_scores_ : ndarray
        Each fitted row's score. Those above `threshold_` are flagged.
    egonets_ : Egonets
        Each row's `neighbors`, `edges`, `weight` and `eigenvalue`.
    power_laws_ : dict
        Each law's coefficient and exponent, by least squares on logarithms.

    Examples
    --------
    >>> from scipy import sparse
    >>> cliques = [np.ones((size, size)) for size in range(3, 9)]
    >>> star = np.zeros((8, 8))
    >>> star[0] = 1
    >>> labels = OddBall(contamination=0.025).fit_predict(sparse.block_diag([star, *cliques]))
    >>> np.flatnonzero(labels == -1).tolist()
    [0]
    """

    contamination: float = CONTAMINATION
    _: KW_ONLY
    law: Literal["all", "edges", "weight", "eigenvalue"] = "all"
    graph: Literal["auto", "adjacency", "neighbors"] = "auto"
    n_neighbors: int = 10

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Self:
        """Score every node or row. Columns that are `sensitive_features` are left out."""
        check_contamination(self.contamination)
        check_choice("law", self.law, ["all", *_PREDICTORS])
        check_choice("graph", self.graph, ["auto", "adjacency", "neighbors"])
        check_whole("n_neighbors", self.n_neighbors)
        table = as_table(X)
        graph, nodes = self._graph_of(table, sensitive_features)
        measures = measure_egonets(graph)._asdict()
        self.power_laws_ = {}
        node_scores = np.zeros(graph.shape[0])
        for law, predictor in _PREDICTORS.items():
            self.power_laws_[law], scores = _fit_law(measures[predictor], measures[law])
            if self.law in (law, "all"):
                node_scores += scores
        self.egonets_ = Egonets(**{name: values[nodes] for name, values in measures.items()})
        self.outlier_scores_ = node_scores[nodes]
        self.threshold_ = threshold_for(self.outlier_scores_, self.contamination)
        warn_of_ties(self.outlier_scores_, self.threshold_, self.contamination)
        self.n_features_in_ = table.shape[1]
        names = column_names(table)
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def fit_predict(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Integers:
        """Fit, and return -1 for each outlier and 1 for each other row."""
        self.fit(X, sensitive_features=sensitive_features)
        return np.where(self.outlier_scores_ > self.threshold_, -1, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.graph != "adjacency"
        tags.input_tags.pairwise = self.graph == "adjacency"
        tags.input_tags.positive_only = self.graph == "adjacency"
        return tags

    def _graph_of(self, table: Any, sensitive_features: Any) -> tuple[Matrix, Positions]:
        """The graph, and each row's node."""
        looks_like_graph = sparse.issparse(table) and table.shape[0] == table.shape[1]
        if self.graph == "adjacency" or (self.graph == "auto" and looks_like_graph):
            weights = table if sparse.issparse(table) else as_table(np.asarray(table))
            return _undirected(weights), np.arange(table.shape[0])
        groups = read_protected(sensitive_features, table)
        _, features = fit_encoder(table, groups, "standard")
        return _neighbor_graph(features, self.n_neighbors)


def _undirected(matrix: Matrix) -> Matrix:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"An adjacency matrix must be square, and X has shape {matrix.shape}.")
    graph = sparse.csr_array(matrix)
    if not (graph.data >= 0).all():
        raise InputError("An adjacency matrix cannot hold gaps or negative weights.")
    upper = sparse.triu(graph.maximum(graph.T), k=1, format="csr")
    return (upper + upper.T).sorted_indices()


def _neighbor_graph(X: Matrix, n_neighbors: int) -> tuple[Matrix, Positions]:
    """Equal rows share a node, so they get equal scores."""
    points, nodes, _ = unique_rows(X)
    size = points.shape[0]
    blocks = nearest(points, points, n_neighbors + 1)
    rows, distances, positions = map(np.concatenate, zip(*blocks, strict=True))
    # The nearest is the point itself.
    lengths = distances[:, 1:]
    ends = positions[:, 1:]
    weights = 1 + lengths / lengths.mean() if lengths.any() else np.ones_like(lengths)
    edges = (weights.ravel(), (rows.repeat(ends.shape[1]), ends.ravel()))
    return _undirected(sparse.csr_array(edges, shape=(size, size))), nodes


def _fit_law(x: Floats, y: Floats) -> tuple[tuple[float, float], Floats]:
    """Fit y = C·x^θ to the nodes that have edges. Return (C, θ) and each node's score."""
    linked = x > 0
    found = y[linked]
    design = np.column_stack([np.ones(linked.sum()), np.log(x[linked])])
    line = np.linalg.lstsq(design, np.log(found))[0]
    expected = np.exp(design @ line)
    # The out-of-line score of Akoglu, McGlohon and Faloutsos (2010).
    ratio = np.maximum(found, expected) / np.minimum(found, expected)
    out_of_line = ratio * np.log1p(np.abs(found - expected))
    scores = np.zeros(len(x))
    # A law that holds exactly must not flag its rounding errors.
    scores[linked] = np.where(ratio > 1 + TIE_PRECISION, out_of_line, 0)
    log_coefficient, exponent = line
    return (float(np.exp(log_coefficient)), float(exponent)), scores
