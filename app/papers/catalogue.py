"""The papers that can be replicated, by name."""

from app.papers.shape.paper import Shape
from app.papers.svrt.paper import Svrt

PAPERS = {paper.name: paper for paper in (Shape, Svrt)}
