//! Sorting short lists, on which a comparison sort mostly waits for mispredicted branches.

use crate::simd::kernel::bits;

/// The longest list that is sorted by counting.
pub(crate) const SHORT: usize = 64;

/// Orders a short list by a key of 26 bits, by counting each item's smaller ones in vectors.
/// A long list is left as it is.
#[inline(always)]
pub(crate) fn presort<T: Copy>(items: &mut [T], key: impl Fn(&T) -> u32) {
    #[inline(always)]
    fn by_counting<T: Copy, const N: usize>(items: &mut [T], key: impl Fn(&T) -> u32) {
        let (mut keys, mut places, mut copy) = ([0i32; N], [0u32; N], [items[0]; N]);
        for (at, ((slot, copy), item)) in keys.iter_mut().zip(&mut copy).zip(&*items).enumerate() {
            // The position breaks ties, so that the places all differ.
            (*slot, *copy) = (
                (key(item) << SHORT.ilog2() | at as u32) as i32 ^ i32::MIN,
                *item,
            );
        }
        for &other in &keys[..items.len()] {
            for (place, &key) in places.iter_mut().zip(&keys) {
                *place += u32::from(other < key);
            }
        }
        for (&place, &item) in places.iter().zip(&copy).take(items.len()) {
            items[place as usize] = item;
        }
    }
    match items.len() {
        3..=16 => by_counting::<T, 16>(items, key),
        17..=32 => by_counting::<T, 32>(items, key),
        33..=SHORT => by_counting::<T, SHORT>(items, key),
        _ => {}
    }
}

/// Sorts items by a length, which cannot be negative.
#[inline(always)]
pub(crate) fn sort_by_length<T: Copy>(items: &mut [(f64, T)]) {
    presort(items, |item| (item.0.to_bits() >> 37) as u32);
    items.sort_unstable_by_key(|item| item.0.to_bits());
}

/// Sorts distinct values below `n`; a full row goes through a bit set, in linear time.
#[inline(always)]
pub(crate) fn sort_row(row: &mut [u32], n: usize, seen: &mut Vec<u64>) {
    if row.len() <= SHORT.max(n / 512) {
        if row.len() > 8 {
            presort(row, |&value| value);
        }
        return row.sort_unstable();
    }
    seen.resize(n.div_ceil(64), 0);
    for &value in row.iter() {
        seen[value as usize / 64] |= 1 << (value % 64);
    }
    let mut filled = 0;
    for (index, word) in seen.iter_mut().enumerate() {
        for bit in bits(std::mem::take(word)) {
            row[filled] = (64 * index + bit) as u32;
            filled += 1;
        }
    }
}
