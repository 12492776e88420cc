//! Merges the states of each cycle of internal steps.

use crate::lts::{Lts, NONE, State, TAU, Transition};

impl Lts {
    /// Every internal step that is left goes to a lower state. Also gives each state's new number.
    pub(super) fn without_internal_cycles(&self, marks_divergence: bool) -> (Self, Vec<State>) {
        let (components, order) = self.internal_components();
        let mut acyclic = Self::new(self.labels.clone(), components[self.initial as usize]);
        acyclic.transitions.reserve_exact(self.transitions.len());
        for members in order.chunk_by(|one, other| components[*one as usize] == components[*other as usize]) {
            let own = components[members[0] as usize];
            for step in members.iter().flat_map(|member| self.from(*member)) {
                let target = components[step.target as usize];
                if step.label != TAU || target != own {
                    acyclic.transitions.push(Transition { target, ..*step });
                } else if marks_divergence {
                    acyclic.transitions.push(Transition { label: self.divergence(), target });
                }
            }
            acyclic.starts.push(acyclic.transitions.len());
        }
        (acyclic, components)
    }

    /// Tarjan's algorithm. Gives each state's component, and the states in the order of their components.
    fn internal_components(&self) -> (Vec<u32>, Vec<State>) {
        let count = self.states().len();
        let (mut components, mut low) = (vec![NONE; count], vec![NONE; count]);
        let (mut order, mut open, mut path, mut found) = (Vec::with_capacity(count), Vec::new(), Vec::new(), 0);
        for root in self.states() {
            let mut entering = Some(root).filter(|root| low[*root as usize] == NONE);
            loop {
                if let Some(state) = entering.take() {
                    low[state as usize] = open.len() as u32;
                    path.push((state as usize, open.len() as u32, self.from(state)));
                    open.push(state);
                }
                let Some((state, place, rest)) = path.last_mut() else { break };
                // A step that is entered is looked at again on the way back.
                while let [step, later @ ..] = *rest {
                    if step.label == TAU && components[step.target as usize] == NONE {
                        if low[step.target as usize] == NONE {
                            entering = Some(step.target);
                            break;
                        }
                        low[*state] = low[*state].min(low[step.target as usize]);
                    }
                    *rest = later;
                }
                if entering.is_none() {
                    if low[*state] == *place {
                        order.extend(
                            open.drain(*place as usize..).inspect(|member| components[*member as usize] = found),
                        );
                        found += 1;
                    }
                    path.pop();
                }
            }
        }
        (components, order)
    }

    /// For each state, whether it lies on a cycle of internal steps.
    pub fn on_internal_cycles(&self) -> Vec<bool> {
        let components = self.internal_components().0;
        let stays = |state: State, step: &Transition| components[step.target as usize] == components[state as usize];
        self.states().map(|state| self.from(state).iter().any(|step| step.label == TAU && stays(state, step))).collect()
    }
}
