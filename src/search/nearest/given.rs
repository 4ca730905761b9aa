//! Nearest points taken on trust from the caller's neighbour index.

use super::Nearest;
use super::shortlist::Shortlist;
use crate::Candidates;
use crate::space::Copies;

pub(in crate::search) struct Given<'a> {
    pub candidates: Candidates<'a>,
    pub copies: &'a Copies,
    pub point_of_row: Vec<u32>,
}

impl Nearest for Given<'_> {
    type Scratch = Vec<u32>;

    fn shortlists(&self, first: usize, k: usize, others: &mut Vec<u32>, lists: &mut [Shortlist]) {
        let Candidates { indptr, indices } = self.candidates;
        for (point, list) in (first..).zip(lists) {
            // A point pools the lists of all its copies.
            let rows = self.copies.rows(point).iter().map(|&row| row as usize);
            let listed = rows.flat_map(|row| &indices[indptr[row]..indptr[row + 1]]);
            others.clear();
            others.extend(
                listed
                    .filter(|&&row| row >= 0)
                    .map(|&row| self.point_of_row[row as usize]),
            );
            others.sort_unstable();
            others.dedup();
            list.reset(k);
            for &other in others.iter().filter(|&&other| other as usize != point) {
                list.offer(0, other as usize);
            }
        }
    }
}
