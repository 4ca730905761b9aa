//! Distinct points given by coordinates.

use std::cell::RefCell;
use std::ops::Range;

use super::Copies;
use super::order::k_d_order;
use crate::space::rows::Rows;
use crate::{Execution, Result};

/// Queries start at a multiple of this, so that they fill panels of their own.
pub(crate) const ALIGNMENT: usize = 32;

/// Distinct rows in k-d order.
///
/// Queries may follow the points. They are joined to points, and block nothing.
pub(crate) struct Points<'a> {
    source: Rows<'a>,
    storage: Storage,
    len: usize,
    pub queries: Range<usize>,
    pub dimension: usize,
}

enum Storage {
    Copied(Vec<f64>),
    /// The source's row for each point.
    InPlace(Vec<u32>),
}

impl<'a> Points<'a> {
    /// The points, with the rows that each stands for.
    pub(super) fn new(
        source: Rows<'a>,
        in_place: bool,
        execution: &Execution,
    ) -> Result<(Self, Copies)> {
        let copies = Copies::find(&source);
        let order = k_d_order(&source, copies.first_rows(), execution)?;
        let (len, dimension) = (order.len(), source.dimension());
        let storage = if in_place {
            Storage::InPlace(order.clone())
        } else {
            Storage::Copied(source.gather(&order))
        };
        Ok((
            Self {
                source,
                storage,
                len,
                queries: len..len,
                dimension,
            },
            copies.reordered(order),
        ))
    }

    /// Appends copied points of the same scale and dimension, as queries.
    pub(super) fn append(&mut self, queries: &Points) {
        let first = self.len.next_multiple_of(ALIGNMENT);
        if let Storage::Copied(values) = &mut self.storage {
            (self.len..first).for_each(|_| values.extend_from_within(..self.dimension));
            values.extend(queries.copied().unwrap_or_default());
            self.queries = first..first + queries.len;
        }
    }

    /// The number of points, without the queries.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn scale(&self) -> f64 {
        self.source.scale
    }

    /// The points and queries, row-major, unless they are read in place.
    #[inline(always)]
    pub fn copied(&self) -> Option<&[f64]> {
        match &self.storage {
            Storage::Copied(values) => Some(values),
            Storage::InPlace(_) => None,
        }
    }

    /// A point's coordinates, which may be put in `buffer`.
    #[inline(always)]
    pub fn row<'s>(&'s self, point: usize, buffer: &'s mut Vec<f64>) -> &'s [f64] {
        match &self.storage {
            Storage::Copied(values) => &values[point * self.dimension..][..self.dimension],
            Storage::InPlace(rows) => {
                buffer.resize(self.dimension, 0.0);
                self.source.read(rows[point] as usize, buffer);
                buffer
            }
        }
    }

    /// Calls `apply` on the coordinates of up to three points.
    #[inline(always)]
    pub fn with<const N: usize, T>(
        &self,
        points: [usize; N],
        apply: impl Fn([&[f64]; N]) -> T,
    ) -> T {
        thread_local!(static BUFFERS: RefCell<[Vec<f64>; 3]> = RefCell::default());
        let mut rows: [&[f64]; N] = [&[]; N];
        if let Some(values) = self.copied() {
            for (row, point) in rows.iter_mut().zip(points) {
                *row = &values[point * self.dimension..][..self.dimension];
            }
            return apply(rows);
        }
        let mut buffers = BUFFERS.take();
        for ((row, point), buffer) in rows.iter_mut().zip(points).zip(&mut buffers) {
            *row = self.row(point, buffer);
        }
        let result = apply(rows);
        BUFFERS.set(buffers);
        result
    }
}
