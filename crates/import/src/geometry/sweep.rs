//! Sweep-line triangulation of arbitrary polygons in O(n log n) time.
//!
//! A line sweeps along +X, partitions the interior into monotone pieces, and triangulates each
//! incrementally (de Berg et al., Computational Geometry, chapter 3). Ear clipping takes O(n²) time
//! on jagged outlines, and constrained Delaunay triangulation does on arcs.

use std::{cmp::Ordering, collections::BTreeSet};

use glam::DVec2;

/// Returns three indices into `ring` per triangle, in either winding order. A self-intersecting
/// outline also yields triangles, but they do not cover it exactly.
pub(super) fn triangulate(ring: &[DVec2]) -> Vec<u32> {
    let (points, edges) = build_points_and_edges(ring);
    let mut edges_by_end: Vec<&Edge> = edges.iter().collect();
    edges_by_end.sort_by(|a, b| {
        a.end.rank.cmp(&b.end.rank).then(b.compute_slope().total_cmp(&a.compute_slope()))
    });
    let mut starts = edges.chunk_by(|a, b| a.start.rank == b.start.rank).peekable();
    let mut ends = edges_by_end.chunk_by(|a, b| a.end.rank == b.end.rank).peekable();

    let mut sweep = SweepLine {
        active_edges: BTreeSet::new(),
        regions_above: edges.iter().map(|_| None).collect(),
        triangles: Vec::new(),
    };
    for point in points {
        let ending = ends.next_if(|edges| edges[0].end.rank == point.rank);
        let starting = starts.next_if(|edges| edges[0].start.rank == point.rank);
        sweep.process_event(point, ending.unwrap_or_default(), starting.unwrap_or_default());
    }
    sweep.triangles
}

#[derive(Clone, Copy)]
struct Point {
    position: DVec2,
    /// The index in sweep order.
    rank: u32,
    /// The index in the input ring.
    ring_index: u32,
}

/// Twice the signed area of triangle `a, b, c`: positive if `c` is above the left-to-right line
/// from `a` to `b`.
fn compute_orientation(a: Point, b: Point, c: Point) -> f64 {
    (b.position - a.position).perp_dot(c.position - a.position)
}

/// Returns the distinct points in sweep order, and the edges sorted by start point and then by
/// slope.
fn build_points_and_edges(ring: &[DVec2]) -> (Vec<Point>, Vec<Edge>) {
    // Adding zero makes −0 sort as 0.
    let mut sorted: Vec<(DVec2, u32)> = ring.iter().map(|&point| point + 0.0).zip(0..).collect();
    sorted.sort_by(|(a, _), (b, _)| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let mut points = Vec::new();
    let mut ranks = vec![0; ring.len()];
    for (group, rank) in sorted.chunk_by(|a, b| a.0 == b.0).zip(0..) {
        points.push(Point { position: group[0].0, rank, ring_index: group[0].1 });
        group.iter().for_each(|&(_, ring_index)| ranks[ring_index as usize] = rank as usize);
    }
    let segments = ranks.iter().zip(ranks.iter().cycle().skip(1)).filter(|(a, b)| a != b);
    let mut pairs: Vec<_> = segments.map(|(&a, &b)| (a.min(b), a.max(b))).collect();
    pairs.sort_unstable();
    // A hole is bridged to the outline by an edge traversed in both directions, so such pairs
    // cancel.
    let odd_groups = pairs.chunk_by(PartialEq::eq).filter(|group| group.len() % 2 == 1);
    let mut edges: Vec<Edge> = (odd_groups.enumerate())
        .map(|(edge_index, group)| Edge {
            start: points[group[0].0],
            end: points[group[0].1],
            edge_index,
        })
        .collect();
    edges.sort_by(|a, b| {
        a.start.rank.cmp(&b.start.rank).then(a.compute_slope().total_cmp(&b.compute_slope()))
    });
    (points, edges)
}

/// A polygon edge. Simultaneously active edges are ordered from bottom to top.
struct Edge {
    start: Point,
    end: Point,
    edge_index: usize,
}

impl Edge {
    fn compute_slope(&self) -> f64 {
        let delta = self.end.position - self.start.position;
        delta.y / delta.x
    }
}

impl Ord for Edge {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.edge_index < other.edge_index {
            return other.cmp(self).reverse();
        }
        // Edge indices increase with the start point, so `other` is already active where `self`
        // starts.
        let orientations =
            [self.start, self.end].map(|point| compute_orientation(other.start, other.end, point));
        let first_nonzero = orientations.into_iter().find(|&orientation| orientation != 0.0);
        first_nonzero.map_or(self.edge_index.cmp(&other.edge_index), |orientation| {
            orientation.total_cmp(&0.0)
        })
    }
}

impl PartialOrd for Edge {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Edge {
    fn eq(&self, other: &Self) -> bool {
        self.edge_index == other.edge_index
    }
}

impl Eq for Edge {}

struct SweepLine<'a> {
    active_edges: BTreeSet<&'a Edge>,
    /// For each active edge, by index, the region above it if that is interior.
    regions_above: Vec<Option<Region>>,
    triangles: Vec<u32>,
}

impl<'a> SweepLine<'a> {
    /// Advances the sweep line past `point`. `ending` and `starting` are its incident edges, from
    /// bottom to top.
    fn process_event(&mut self, point: Point, ending: &[&Edge], starting: &'a [Edge]) {
        let Some(lowest) = ending.first().copied().or(starting.first()) else { return };
        let edge_below =
            self.active_edges.range::<Edge, _>(..lowest).next_back().map(|edge| edge.edge_index);
        let below = edge_below.and_then(|edge_index| self.regions_above[edge_index].take());
        let indices = &mut self.triangles;
        let (below, above) = match ending.split_last() {
            None => below.map(|region| region.split(point, indices)).unzip(),
            Some((highest, others)) => {
                for region in
                    others.iter().filter_map(|edge| self.regions_above[edge.edge_index].take())
                {
                    region.close(point, indices);
                }
                let above = self.regions_above[highest.edge_index].take();
                (
                    below.map(|region| region.extend(point, Side::Upper, indices)),
                    above.map(|region| region.extend(point, Side::Lower, indices)),
                )
            }
        };
        for &edge in ending {
            self.active_edges.remove(edge);
        }
        let mut merged_piece = None;
        if let Some((highest, others)) = starting.split_last() {
            let interior_gaps = others.iter().skip(usize::from(below.is_some())).step_by(2);
            interior_gaps.for_each(|edge| {
                self.regions_above[edge.edge_index] = Some(MonotonePiece::new(point).into())
            });
            self.regions_above[highest.edge_index] = above.map(Region::from);
            self.active_edges.extend(starting);
        } else {
            merged_piece = above;
        }
        if let Some(edge_below) = edge_below {
            self.regions_above[edge_below] =
                below.map(|lower| Region { lower, upper: merged_piece });
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Lower,
    Upper,
}

/// The interior between two active edges. After a merge vertex it holds both monotone pieces, until
/// the next point determines which one continues.
struct Region {
    lower: MonotonePiece,
    upper: Option<MonotonePiece>,
}

impl From<MonotonePiece> for Region {
    fn from(lower: MonotonePiece) -> Self {
        Self { lower, upper: None }
    }
}

impl Region {
    /// Adds `point` to the region's boundary on `side`.
    fn extend(self, point: Point, side: Side, indices: &mut Vec<u32>) -> MonotonePiece {
        let Some(upper) = self.upper else { return self.lower.extend(point, side, indices) };
        let (finished, kept) =
            if side == Side::Lower { (self.lower, upper) } else { (upper, self.lower) };
        finished.emit_fan(point, indices);
        kept.extend(point, side, indices)
    }

    /// Splits the region at the interior `point` into a lower and an upper piece.
    fn split(self, point: Point, indices: &mut Vec<u32>) -> (MonotonePiece, MonotonePiece) {
        let (lower, upper) = match self.upper {
            Some(upper) => (self.lower, upper),
            None if self.lower.side == Side::Lower => {
                (MonotonePiece::new(self.lower.last()), self.lower)
            }
            None => {
                let upper = MonotonePiece::new(self.lower.last());
                (self.lower, upper)
            }
        };
        (lower.extend(point, Side::Upper, indices), upper.extend(point, Side::Lower, indices))
    }

    fn close(self, point: Point, indices: &mut Vec<u32>) {
        [Some(self.lower), self.upper]
            .iter()
            .flatten()
            .for_each(|piece| piece.emit_fan(point, indices));
    }
}

/// The untriangulated remainder of a monotone piece: a reflex chain along one side.
struct MonotonePiece {
    chain: Vec<Point>,
    side: Side,
}

impl MonotonePiece {
    fn new(point: Point) -> Self {
        Self { chain: vec![point], side: Side::Lower }
    }

    fn last(&self) -> Point {
        self.chain[self.chain.len() - 1]
    }

    fn emit_fan(&self, point: Point, indices: &mut Vec<u32>) {
        indices.extend(
            self.chain
                .windows(2)
                .flat_map(|e| [e[0].ring_index, e[1].ring_index, point.ring_index]),
        );
    }

    fn extend(mut self, point: Point, side: Side, indices: &mut Vec<u32>) -> Self {
        if side != self.side {
            self.emit_fan(point, indices);
            self.chain.drain(..self.chain.len() - 1);
            self.side = side;
        }
        let inward_sign = if side == Side::Lower { 1.0 } else { -1.0 };
        while let [.., a, b] = self.chain[..]
            && compute_orientation(a, b, point) * inward_sign > 0.0
        {
            indices.extend([a.ring_index, b.ring_index, point.ring_index]);
            self.chain.pop();
        }
        self.chain.push(point);
        self
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    /// Asserts that each sample point is covered by as many triangles as the even–odd rule
    /// requires: 0 or 1.
    fn assert_triangulation_covers_polygon(ring: &[DVec2]) {
        let count_crossings = |ring: &[DVec2], point: DVec2| {
            let edges = ring.iter().zip(ring.iter().cycle().skip(1));
            let spanning_edges = edges.filter(|(a, b)| (a.y < point.y) != (b.y < point.y));
            spanning_edges
                .filter(|&(&a, &b)| (b - a).perp_dot(point - a) * (b.y - a.y) > 0.0)
                .count()
        };
        let indices = triangulate(ring);
        assert!(indices.len() <= 3 * (ring.len() - 2));
        for step in 1..400 {
            let point =
                (DVec2::new(2f64.sqrt(), 3f64.sqrt()) * f64::from(step)).fract() * 20.0 - 10.0;
            let triangles = indices.as_chunks::<3>().0.iter().map(|t| t.map(|i| ring[i as usize]));
            let coverage_count: usize =
                triangles.map(|triangle| count_crossings(&triangle, point) % 2).sum();
            assert_eq!(coverage_count, count_crossings(ring, point) % 2, "at {point}");
        }
    }

    fn create_ring(vertices: impl IntoIterator<Item = (i32, i32)>) -> Vec<DVec2> {
        vertices.into_iter().map(|(x, y)| DVec2::new(x.into(), y.into())).collect()
    }

    #[test]
    fn holes_and_notches_touching_an_edge_are_not_filled() {
        let frame = [(-9, -9), (9, -9), (9, 9), (-9, 9), (-9, -9)];
        let hole = [(-4, -4), (-4, 4), (4, 4), (4, -4), (-4, -4)];
        let notched = [(-9, -9), (9, -9), (9, 9), (0, -9), (-9, 9)];
        for vertices in [create_ring(frame.into_iter().chain(hole)), create_ring(notched)] {
            for rotation in [DVec2::X, DVec2::Y, DVec2::NEG_X, DVec2::NEG_Y] {
                assert_triangulation_covers_polygon(
                    &vertices.iter().map(|&point| rotation.rotate(point)).collect::<Vec<_>>(),
                );
            }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded::create_seeded_config(256))]

        #[test]
        fn star_shaped_polygons_are_covered(radii in vec(1.0..10.0f64, 3..80)) {
            let step = std::f64::consts::TAU / radii.len() as f64;
            let vertices = (0..).zip(&radii).map(|(i, &r)| DVec2::from_angle(f64::from(i) * step) * r);
            assert_triangulation_covers_polygon(&vertices.collect::<Vec<_>>());
        }

        #[test]
        fn rectilinear_polygons_with_collinear_vertices_are_covered(bars in vec((-4..0, 1..5), 1..19)) {
            let create_side = |x: fn(&(i32, i32)) -> i32| {
                (-9..).zip(&bars).flat_map(|(y, bar)| [(x(bar), y), (x(bar), y + 1)]).collect::<Vec<_>>()
            };
            let vertices = create_ring(create_side(|bar| bar.1).into_iter().chain(create_side(|bar| bar.0).into_iter().rev()));
            assert_triangulation_covers_polygon(&vertices);
            assert_triangulation_covers_polygon(&vertices.iter().map(|point| point.perp()).collect::<Vec<_>>());
        }

        #[test]
        fn self_intersecting_polygons_have_bounded_triangle_count(vertices in vec((-4..4, -4..4), 3..60)) {
            let indices = triangulate(&create_ring(vertices.iter().copied()));
            prop_assert!(indices.len() <= 9 * vertices.len());
            prop_assert!(indices.iter().all(|&index| (index as usize) < vertices.len()));
        }
    }
}
