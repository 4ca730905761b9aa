//! The search for few dimensions: a tree of boxes over points in k-d order.
//!
//! A node has eight children, so one vector operation tests them all. Level 0 holds the
//! leaves, whose children are points.

/// Evaluates an expression with `D` set to a small dimension, or to 0 for any other, so that
/// the loops over coordinates unroll where they are shortest.
macro_rules! with_dimension {
    ($tree:expr, $D:ident => $body:expr) => {
        match $tree.dimension() {
            2 => {
                const $D: usize = 2;
                $body
            }
            3 => {
                const $D: usize = 3;
                $body
            }
            4 => {
                const $D: usize = 4;
                $body
            }
            _ => {
                const $D: usize = 0;
                $body
            }
        }
    };
}

mod confirm;
mod nearest;
mod patch;
mod screen;
mod walk;

use fearless_simd::{f64x8, mask64x8, prelude::*, u64x8};
use rayon::prelude::*;

use crate::rule::Rule;
use crate::runtime::execution::vectorized;
use crate::search::edges::{Edges, Sink};
use crate::simd::kernel::{Lanes, low_bits, transpose};
use crate::space::Points;
use crate::{Execution, Result};
pub(super) use nearest::TreeLists;
use walk::{GROUP, Walk};

const FANOUT: usize = 8;

type Column = Lanes<[f64; FANOUT]>;

pub(super) struct Tree<'a> {
    points: &'a Points<'a>,
    /// Their coordinates, row-major.
    values: &'a [f64],
    levels: Vec<Level>,
}

struct Level {
    /// Per node and coordinate: a leaf's values, or the children's minima and then maxima.
    columns: Vec<Column>,
    n_children: usize,
}

/// A node, and those of its children that are still of interest.
#[derive(Clone, Copy)]
struct Visit {
    level: usize,
    node: usize,
    children: u64,
}

impl<'a> Tree<'a> {
    /// There is no tree for points that are read in place.
    pub fn new(points: &'a Points<'a>) -> Option<Self> {
        let (d, values) = (points.dimension, points.copied()?);
        let blank = |count| rayon::iter::repeat_n(Lanes([0.0; FANOUT]), count).collect::<Vec<_>>();
        let mut columns = blank(points.len().div_ceil(FANOUT) * d);
        columns
            .par_chunks_mut(d)
            .zip(values[..points.len() * d].par_chunks(FANOUT * d))
            .for_each(|(leaf, rows)| {
                transpose(rows.chunks(d), leaf);
            });
        let mut levels = vec![Level {
            columns,
            n_children: points.len(),
        }];

        while let Some(below) = levels.last().filter(|level| level.n_children > FANOUT) {
            let n_children = below.n_children.div_ceil(FANOUT);
            let width = below.columns.len() / n_children;
            let mut columns = blank(n_children.div_ceil(FANOUT) * 2 * d);
            columns
                .par_chunks_mut(2 * d)
                .zip(below.columns.par_chunks(FANOUT * width))
                .for_each(|(node, children)| {
                    for (lane, child) in children.chunks(width).enumerate() {
                        for (bounds, values) in node.chunks_mut(2).zip(child.chunks(width / d)) {
                            let n_valid = children.len() / width;
                            let lanes = if lane + 1 == n_valid {
                                lane..FANOUT
                            } else {
                                lane..lane + 1
                            };
                            bounds[0].0[lanes.clone()]
                                .fill(values[0].0.into_iter().fold(f64::MAX, f64::min));
                            bounds[1].0[lanes].fill(
                                values[values.len() - 1]
                                    .0
                                    .into_iter()
                                    .fold(f64::MIN, f64::max),
                            );
                        }
                    }
                });
            levels.push(Level {
                columns,
                n_children,
            });
        }
        Some(Self {
            points,
            values,
            levels,
        })
    }

    pub fn dimension(&self) -> usize {
        self.points.dimension
    }

    /// Sends every edge to `sink`.
    pub fn edges(&self, rule: &Rule, execution: &Execution, sink: Sink) -> Result<()> {
        let n = self.points.len();
        let task = (n / 64).clamp(64, 4096).next_multiple_of(GROUP);
        let progress = execution.begin(n.div_ceil(task));
        (0..n.div_ceil(task)).into_par_iter().try_for_each(|index| {
            let (mut walk, mut edges) = (Walk::new(self, rule, execution), Edges::default());
            let points = index * task..n.min((index + 1) * task);
            with_dimension!(self, D => vectorized!(execution, simd => {
                walk.edges::<_, D>(simd, points, &mut edges)
            }));
            progress.advance(1)?;
            sink(edges)
        })
    }

    /// Sends each query's edges to `sink`.
    pub fn join_queries(&self, rule: &Rule, execution: &Execution, sink: Sink) -> Result<()> {
        let progress = execution.begin(self.points.queries.len().div_ceil(GROUP));
        self.points
            .queries
            .clone()
            .into_par_iter()
            .chunks(GROUP)
            .try_for_each(|queries| {
                let (mut walk, mut edges) = (Walk::new(self, rule, execution), Edges::default());
                for query in queries {
                    vectorized!(execution, simd => walk.join_queries(simd, query, &mut edges));
                }
                progress.advance(1)?;
                sink(edges)
            })
    }

    /// Whether, judged on a few groups of points, the search costs less than `cycles` per point.
    pub fn is_cheaper_than(
        &self,
        cycles: usize,
        rule: &Rule,
        max_neighbors: Option<usize>,
        execution: &Execution,
    ) -> bool {
        // The first group only teaches the walk how far to look.
        const RUN: usize = 2 * GROUP;
        let (n, d) = (self.points.len(), self.dimension());
        if d <= 3 || n < 4 * RUN {
            return d <= 3;
        }
        let n_probes = (n / 1024).clamp(1, 12);
        let starts = (0..n_probes).map(|probe| (2 * probe + 1) * (n / RUN) / (2 * n_probes) * RUN);
        let starts = starts.collect::<Vec<_>>().into_par_iter();
        // The cost of a test is fitted to the crossovers in `benches/graph.rs`. A probe gives
        // up at twice its share, so a hopeless tree wastes little time.
        let (budget, tests): (usize, usize) = if let Some(k) = max_neighbors {
            let budget = FANOUT * cycles / (70 + 16 * d);
            let tests = starts.map(|start| {
                let (points, scratch) = (start..start + FANOUT, &mut nearest::Scratch::default());
                vectorized!(execution, simd => {
                    self.nearest::<_, 0>(simd, points, k, 2 * budget, scratch)
                })
            });
            (budget, tests.sum())
        } else {
            let budget = RUN * cycles / (20 + 7 * d);
            let tests = starts.map(|start| {
                let mut walk = Walk::new(self, rule, execution);
                walk.budget = budget + budget / 2;
                let (points, edges) = (start..start + RUN, &mut Edges::default());
                vectorized!(execution, simd => walk.edges::<_, 0>(simd, points, edges));
                walk.tests
            });
            (budget, tests.sum())
        };
        tests < n_probes * budget
    }

    pub fn is_edge(&self, rule: &Rule, i: usize, j: usize, execution: &Execution) -> bool {
        let mut walk = Walk::new(self, rule, execution);
        vectorized!(execution, simd => walk.is_edge::<_, 0>(simd, i, j))
    }

    /// The dimension, as a constant if `D` gives one.
    #[inline(always)]
    fn width<const D: usize>(&self) -> usize {
        if D == 0 { self.points.dimension } else { D }
    }

    #[inline(always)]
    fn row<const D: usize>(&self, point: usize) -> &'a [f64] {
        &self.values[point * self.width::<D>()..][..self.width::<D>()]
    }

    /// The boxes of a node's children. A point is a box with equal bounds.
    #[inline(always)]
    fn boxes<const D: usize>(&self, level: usize, node: usize) -> Boxes<'_> {
        let has_extent = usize::from(level > 0);
        let width = self.width::<D>() << has_extent;
        Boxes {
            columns: &self.levels[level].columns[node * width..][..width],
            has_extent,
        }
    }

    /// A node with all of its children.
    #[inline(always)]
    fn visit(&self, level: usize, node: usize) -> Visit {
        let children = low_bits((self.levels[level].n_children - node * FANOUT).min(FANOUT));
        Visit {
            level,
            node,
            children,
        }
    }

    #[inline(always)]
    fn root(&self) -> Visit {
        self.visit(self.levels.len() - 1, 0)
    }

    /// The node above `point` at `level`, without the child that leads to the point, and
    /// that child's lane.
    #[inline(always)]
    fn siblings(&self, level: usize, point: usize) -> (Visit, usize) {
        let child = point >> (FANOUT.ilog2() as usize * level);
        let mut visit = self.visit(level, child / FANOUT);
        visit.children &= !(1 << (child % FANOUT));
        (visit, child % FANOUT)
    }
}

#[derive(Clone, Copy)]
struct Boxes<'a> {
    columns: &'a [Column],
    has_extent: usize,
}

impl Boxes<'_> {
    /// The lower or upper bounds in one coordinate.
    #[inline(always)]
    fn side<S: Simd>(&self, simd: S, coordinate: usize, upper: bool) -> f64x8<S> {
        let at = (coordinate << self.has_extent) + (self.has_extent & usize::from(upper));
        f64x8::load_array_ref(simd, &self.columns[at].0)
    }

    /// In one coordinate, each box's closest value to `value`.
    #[inline(always)]
    fn closest<S: Simd>(&self, simd: S, coordinate: usize, value: f64) -> f64x8<S> {
        self.side(simd, coordinate, false)
            .max(value)
            .min(self.side(simd, coordinate, true))
    }

    /// The squared distance from `point` to each box.
    #[inline(always)]
    fn squared_distances<S: Simd>(&self, simd: S, point: &[f64]) -> f64x8<S> {
        let mut sum = f64x8::splat(simd, 0.0);
        for (coordinate, &value) in point.iter().enumerate() {
            let gap = self.closest(simd, coordinate, value) - value;
            sum = gap.mul_add(gap, sum);
        }
        sum
    }
}

/// The lane, among the non-empty set `lanes`, of (very nearly) the smallest distance.
#[inline(always)]
fn nearest_lane<S: Simd>(simd: S, distances: f64x8<S>, lanes: u64) -> usize {
    // The lane's number rides in the lowest bits of its distance.
    let numbers = u64x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
    let tagged = f64x8::from_bits((distances + 1e-300).to_bits() & !7 | numbers);
    let offered = mask64x8::from_bitmask(simd, lanes).select(tagged, f64x8::splat(simd, f64::MAX));
    (offered.reduce_min().to_bits() & 7) as usize
}
