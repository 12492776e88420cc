//! Symmetry reduction: every target is renamed, so that states which differ only in names are mostly one.

use std::ops::ControlFlow;

use super::permutation::{Permutation, Symmetry};
use super::signatures::Workspace;
use crate::space::{PackedPath, Shape, Sink, Space};

pub struct Symmetric<'s> {
    pub whole: &'s dyn Space,
    pub symmetry: &'s Symmetry,
}

impl Symmetric<'_> {
    fn renaming(&self, Sink { buffer, consume }: Sink, give: impl FnOnce(Sink) -> ControlFlow<()>) -> ControlFlow<()> {
        let (shape, mut own, mut workspace) = (self.shape(), vec![0; buffer.len()], Workspace::default());
        let consume = &mut |records: &[u32]| {
            let renamed = &mut buffer[..records.len()];
            renamed.copy_from_slice(records);
            for (record, new) in records.chunks_exact(shape.record()).zip(renamed.chunks_exact_mut(shape.record())) {
                self.symmetry.sort(&record[shape.target()..], &mut workspace);
                if !workspace.permutation.is_sorted() {
                    self.symmetry.rename(&workspace.permutation, &record[shape.target()..], &mut new[shape.target()..]);
                }
            }
            consume(renamed)
        };
        give(Sink { buffer: &mut own, consume })
    }

    /// The run of the whole space that a path of this one stands for.
    pub fn unfold(&self, path: &PackedPath) -> Option<PackedPath> {
        let (start, renaming) = self.arrival(None, &path.start)?;
        // What takes the path's state to the run's.
        let mut back = inverse(&renaming);
        let mut run = PackedPath { start, steps: Vec::new(), may_be_long: path.may_be_long };
        let sources = std::iter::once(&path.start).chain(path.steps.iter().map(|(_, target)| target));
        for (source, (_, target)) in sources.zip(&path.steps) {
            let (unsorted, renaming) = self.arrival(Some(source), target)?;
            let (real_source, real_target) =
                (run.steps.last().map_or(&run.start, |(_, own)| own), self.renamed(&back, &unsorted));
            let command = self.find(Some(real_source), |command, own| (own == real_target).then_some(command))?;
            run.steps.push((command, real_target));
            back = inverse(&renaming).into_iter().map(|member| back[member]).collect();
        }
        Some(run)
    }

    fn renamed(&self, permutation: &[usize], state: &[u32]) -> Vec<u32> {
        let mut renamed = state.to_vec();
        self.symmetry.rename(permutation, state, &mut renamed);
        renamed
    }

    /// A target that is renamed to a state, and the renaming.
    fn arrival(&self, source: Option<&[u32]>, state: &[u32]) -> Option<(Vec<u32>, Permutation)> {
        let mut workspace = Workspace::default();
        self.find(source, |_, target| {
            self.symmetry.sort(target, &mut workspace);
            let is_it = self.renamed(&workspace.permutation, target) == state;
            is_it.then(|| (target.to_vec(), workspace.permutation.clone()))
        })
    }

    /// Tries the command and the target of each step from a state, or with none each initial state.
    fn find<T>(&self, source: Option<&[u32]>, mut test: impl FnMut(usize, &[u32]) -> Option<T>) -> Option<T> {
        let (shape, mut found) = (self.shape(), None);
        let consume = &mut |records: &[u32]| {
            let mut records = records.chunks_exact(shape.record());
            found = records.find_map(|record| test(record[Shape::COMMAND] as usize, &record[shape.target()..]));
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let (sink, facts) = (Sink { buffer: &mut vec![0; shape.record()], consume }, &mut vec![0; shape.facts]);
        let _ = match source {
            Some(source) => self.whole.expand(source, facts, sink),
            None => self.whole.initial(facts, sink),
        };
        found
    }
}

fn inverse(permutation: &[usize]) -> Permutation {
    let mut inverse = vec![0; permutation.len()];
    permutation.iter().enumerate().for_each(|(old, new)| inverse[*new] = old);
    inverse
}

impl Space for Symmetric<'_> {
    fn shape(&self) -> Shape {
        self.whole.shape()
    }

    fn initial(&self, facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        self.renaming(sink, |sink| self.whole.initial(facts, sink))
    }

    fn expand(&self, states: &[u32], facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        self.renaming(sink, |sink| self.whole.expand(states, facts, sink))
    }

    fn bytes(&self) -> u64 {
        self.whole.bytes()
    }

    fn has_failed(&self) -> bool {
        self.whole.has_failed()
    }
}
