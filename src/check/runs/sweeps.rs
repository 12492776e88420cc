//! What sweeps can find out about a graph's paths and loops. Each says whether it has got to the end.

use crate::search::{Edge, Graph, Marks, Node, Progress, Stop, nodes_in, settle};

pub struct Sweeps<'g, F> {
    pub graph: &'g Graph,
    pub usable: F,
    pub progress: &'g Progress,
}

impl<F: Fn(Node, &Edge) -> bool + Sync> Sweeps<'_, F> {
    /// Those of a word's nodes that have an edge into a set.
    #[inline]
    fn leading_into(&self, index: usize, bits: u64, set: &Marks, looks: &mut usize) -> u64 {
        nodes_in(index, bits).fold(0, |all, node| {
            let edges = self.graph.edges(node);
            let found = edges.iter().position(|edge| set.has(edge.target) && (self.usable)(node, edge));
            *looks += found.unwrap_or(edges.len()) + 2;
            all | u64::from(found.is_some()) << (node % 64)
        })
    }

    /// Removes the nodes from which no path stays in the set for ever.
    pub fn trim(&self, set: &Marks) -> Result<bool, Stop> {
        settle(self.graph, 1, self.progress, |index, looks| {
            let before = set.word(index);
            set.set_word(index, self.leading_into(index, before, set, looks));
            set.word(index) != before
        })
    }

    /// Adds the nodes of `within` that can reach the set through those.
    pub fn add_sources(&self, set: &Marks, within: &Marks) -> Result<bool, Stop> {
        settle(self.graph, 1, self.progress, |index, looks| {
            let new = self.leading_into(index, within.word(index) & !set.word(index), set, looks);
            set.set_word(index, set.word(index) | new);
            new != 0
        })
    }

    /// Adds the nodes of `within` that the set can reach through those.
    pub fn add_targets(&self, set: &Marks, within: &Marks) -> Result<bool, Stop> {
        let done = Marks::of(self.graph, []);
        settle(self.graph, 1, self.progress, |index, looks| {
            let new = set.word(index) & !done.word(index);
            for node in nodes_in(index, new) {
                let edges = self.graph.edges(node);
                let is_new =
                    |edge: &&Edge| !set.has(edge.target) && within.has(edge.target) && (self.usable)(node, edge);
                edges.iter().filter(is_new).for_each(|edge| set.add(edge.target));
                *looks += edges.len();
            }
            done.set_word(index, done.word(index) | new);
            new != 0
        })
    }

    /// Takes out of a set what lies on no loop, and one strongly connected component, as far as sweeps can. Most
    /// graphs have one that is far larger than the rest, and the node in the middle is likely to be in it.
    pub fn split_off_a_component(&self, set: &Marks) -> Result<Vec<Node>, Stop> {
        self.trim(set)?;
        let count: usize = set.words().map(|word| word.count_ones() as usize).sum();
        let Some(pivot) = set.nodes().nth(count / 2) else { return Ok(Vec::new()) };
        let [before, both] = [(); 2].map(|()| Marks::of(self.graph, [pivot as usize]));
        if !self.add_sources(&before, set)? || !self.add_targets(&both, &before)? {
            return Ok(Vec::new());
        }
        both.words().enumerate().for_each(|(index, bits)| set.set_word(index, set.word(index) & !bits));
        Ok(both.nodes().collect())
    }
}
