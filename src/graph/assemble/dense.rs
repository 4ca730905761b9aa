//! Storing a dense graph, through a bit for each pair. The rows then come out sorted.

use std::sync::Mutex;

use rayon::prelude::*;

use crate::graph::fill_rows;
use crate::runtime::execution::{locked, vectorized};
use crate::search::edges::Edges;
use crate::simd::kernel::{push_bits, transposed};
use crate::space::Copies;
use crate::{Execution, Result};

const SIDE: usize = u32::BITS as usize;

/// The entries of 32 rows, in squares of 32 columns.
type Band = Vec<[u32; SIDE]>;

/// The arrays `indptr` and `indices`, with `vertices` standing for each point.
pub(super) fn csr(
    batches: Vec<Edges>,
    vertices: &Copies,
    execution: &Execution,
) -> Result<(Vec<usize>, Vec<u32>)> {
    let bands = symmetric(one_way(batches, vertices, execution)?, execution)?;
    let words = |row: usize| {
        bands[row / SIDE]
            .iter()
            .map(move |square| square[row % SIDE])
    };
    let degree =
        |row| vectorized!(execution, _ => words(row).map(u32::count_ones).sum::<u32>() as usize);
    let mut indptr = vec![0];
    indptr.par_extend((0..vertices.n_rows()).into_par_iter().map(degree));
    for row in 0..vertices.n_rows() {
        indptr[row + 1] += indptr[row];
    }
    let mut indices = vec![0; indptr[vertices.n_rows()]];
    fill_rows(
        &indptr,
        &mut indices,
        execution,
        |found: &mut Vec<u32>, row, indices| {
            found.clear();
            vectorized!(execution, _ => for (index, word) in words(row).enumerate() {
                push_bits(word, index * SIDE, found);
            });
            indices.copy_from_slice(found);
        },
    )?;
    Ok((indptr, indices))
}

/// Sets each edge's bit at the end that sent it.
fn one_way(batches: Vec<Edges>, vertices: &Copies, execution: &Execution) -> Result<Vec<Band>> {
    let n_bands = vertices.n_rows().div_ceil(SIDE);
    let bands: Vec<Mutex<Band>> = (0..n_bands)
        .into_par_iter()
        .map(|_| Mutex::new(vec![[0; SIDE]; n_bands]))
        .collect();
    batches.into_par_iter().try_for_each(|edges| {
        let mut words = vec![0; n_bands];
        for (point, others) in edges.runs() {
            words.fill(0);
            for &row in others
                .iter()
                .flat_map(|&other| vertices.rows(other as usize))
            {
                words[row as usize / SIDE] |= 1 << (row as usize % SIDE);
            }
            for row in vertices.rows(point).iter().map(|&row| row as usize) {
                let mut band = locked(&bands[row / SIDE]);
                for (square, word) in band.iter_mut().zip(&words) {
                    square[row % SIDE] |= word;
                }
                if vertices.count(point) > 1 {
                    band[row / SIDE][row % SIDE] &= !(1 << (row % SIDE));
                }
                execution.check()?;
            }
        }
        Ok(())
    })?;
    Ok(bands
        .iter()
        .map(|band| std::mem::take(&mut *locked(band)))
        .collect())
}

/// The union of a matrix and its transpose.
fn symmetric(bands: Vec<Band>, execution: &Execution) -> Result<Vec<Band>> {
    let united = bands.par_iter().enumerate().map(|(index, band)| {
        let square = |(own, facing): (&[u32; SIDE], &Band)| {
            let mirror = transposed(facing[index]);
            std::array::from_fn(|row| own[row] | mirror[row])
        };
        execution
            .check()
            .map(|()| band.iter().zip(&bands).map(square).collect())
    });
    united.collect()
}
