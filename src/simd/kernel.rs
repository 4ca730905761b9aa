//! The distance kernels that every search and score shares.

use fearless_simd::prelude::*;

/// One vector's worth of numbers, on a cache line of its own.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Lanes<A>(pub A);

/// The squared distance, added in an order that no CPU changes.
#[inline(always)]
pub(crate) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut total = 0.0;
    if !a_chunks.is_empty() {
        let mut sums = [0.0; 8];
        for (a, b) in a_chunks.iter().zip(b_chunks) {
            for lane in 0..8 {
                sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
            }
        }
        total = sum_lanes(sums);
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        total += (a - b) * (a - b);
    }
    total
}

#[inline(always)]
pub(crate) fn sum_lanes([a, b, c, d, e, f, g, h]: [f64; 8]) -> f64 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

/// Squared distances from each of `R` rows to a block of points stored column by column.
#[inline(always)]
pub(crate) fn differences<S: Simd, V: SimdFloat<S>, const R: usize>(
    simd: S,
    rows: [&[V::Element]; R],
    block: &[Lanes<V::Array>],
) -> [V; R] {
    accumulate(
        simd,
        rows,
        block,
        #[inline(always)]
        |value: V, column: V, sum: V| {
            let difference = column - value;
            difference.mul_add(difference, sum)
        },
    )
}

/// Dot products of each of `R` rows with a block of points stored column by column.
#[inline(always)]
pub(crate) fn products<S: Simd, V: SimdFloat<S>, const R: usize>(
    simd: S,
    rows: [&[V::Element]; R],
    block: &[Lanes<V::Array>],
) -> [V; R] {
    accumulate(
        simd,
        rows,
        block,
        #[inline(always)]
        |value: V, column: V, sum: V| column.mul_add(value, sum),
    )
}

/// Folds `step(row's value, block's column, sum)` over the columns, for each of `R` rows.
#[inline(always)]
pub(crate) fn accumulate<S: Simd, V: SimdFloat<S>, const R: usize>(
    simd: S,
    mut rows: [&[V::Element]; R],
    block: &[Lanes<V::Array>],
    step: impl Fn(V, V, V) -> V,
) -> [V; R] {
    // Equal lengths let the compiler drop the bounds checks below.
    for row in &mut rows {
        *row = &row[..block.len()];
    }
    let mut sums = [V::splat(simd, V::Element::default()); R];
    for c in 0..block.len() {
        let column = V::load_array_ref(simd, &block[c].0);
        for r in 0..R {
            sums[r] = step(V::splat(simd, rows[r][c]), column, sums[r]);
        }
    }
    sums
}

/// Stores up to `N` rows column by column. Spare lanes repeat the last row.
#[inline(always)]
pub(crate) fn transpose<'a, T: Copy + 'a, const N: usize>(
    mut rows: impl Iterator<Item = &'a [T]>,
    block: &mut [Lanes<[T; N]>],
) {
    let mut row: &[T] = &[];
    for lane in 0..N {
        row = rows.next().unwrap_or(row);
        for (column, &value) in block.iter_mut().zip(row) {
            column.0[lane] = value;
        }
    }
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(crate) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        position
    })
}

/// Appends the positions of the set bits, counted from `first`.
#[inline(always)]
pub(crate) fn push_bits(mask: u32, first: usize, positions: &mut Vec<u32>) {
    /// The positions for each byte. Writing all eight needs no branch.
    static TABLE: [[u8; 8]; 256] = {
        let (mut table, mut byte) = ([[0; 8]; 256], 1usize);
        while byte < 256 {
            let rest = u64::from_le_bytes(table[byte & (byte - 1)]);
            table[byte] = (rest << 8 | byte.trailing_zeros() as u64).to_le_bytes();
            byte += 1;
        }
        table
    };
    if mask == 0 {
        return;
    }
    let mut end = positions.len();
    positions.extend_from_slice(&[0; 32]);
    for (first, byte) in (first as u32..).step_by(8).zip(mask.to_le_bytes()) {
        for (slot, &bit) in positions[end..end + 8]
            .iter_mut()
            .zip(&TABLE[usize::from(byte)])
        {
            *slot = first + u32::from(bit);
        }
        end += byte.count_ones() as usize;
    }
    positions.truncate(end);
}

/// A mask of the lowest `count` bits, for `count` from 1 to 64.
#[inline(always)]
pub(crate) fn low_bits(count: usize) -> u64 {
    u64::MAX >> (64 - count)
}

/// Transposes a square of bits by swapping ever smaller quadrants.
pub(crate) fn transposed(mut square: [u32; 32]) -> [u32; 32] {
    let (mut width, mut mask) = (16, u32::MAX >> 16);
    while width > 0 {
        for rows in square.chunks_mut(2 * width) {
            let (upper, lower) = rows.split_at_mut(width);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let swapped = ((*upper >> width) ^ *lower) & mask;
                *upper ^= swapped << width;
                *lower ^= swapped;
            }
        }
        width /= 2;
        mask ^= mask << width;
    }
    square
}
