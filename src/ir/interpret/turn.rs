//! Steps that are made of several commands, because a component keeps its turn.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

use super::{Ending, Fault, Interpreter, Notes, Path};
use crate::ir::{CommandId, ComponentId, MOST_IN_A_TURN};

/// One command of a step.
struct Link<'m> {
    command: CommandId,
    ending: Ending,
    target: Vec<i64>,
    notes: Notes<'m>,
}

/// Two parts of steps that agree in this go on alike, and look alike.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Junction {
    state: Vec<i64>,
    holder: ComponentId,
    face: CommandId,
    payload: Vec<Vec<i64>>,
    has_failed: bool,
}

impl<'m> Link<'m> {
    fn of(command: CommandId, path: &Path<'_, 'm>) -> Self {
        Self { command, ending: path.ending.clone(), target: path.target.to_vec(), notes: path.notes.clone() }
    }
}

impl<'m> Interpreter<'m> {
    /// Visits every step from `source` that begins with a path, depth first.
    pub(super) fn finish_turn<B>(
        &self,
        source: &[i64],
        (command, first): (CommandId, &Path<'_, 'm>),
        visit: &mut dyn FnMut(Path<'_, 'm>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let (mut chain, mut open) = (Vec::new(), Vec::new());
        // Whether each junction is on the chain now.
        let mut seen: FxHashMap<Junction, bool> = FxHashMap::default();
        let mut next = Some(Link::of(command, first));
        loop {
            if let Some(link) = next {
                let holder = self.model[link.command].holder.filter(|_| link.ending == Ending::Completed);
                chain.push(link);
                let junction = holder.map(|holder| self.junction(&chain, &open, holder));
                match junction.as_ref().map(|junction| (junction, seen.get(junction))) {
                    None => self.join(&chain, None, visit)?,
                    Some((_, Some(true))) => self.join(&chain, Some(source), visit)?,
                    Some((_, Some(false))) => {}
                    Some(_) if seen.len() == MOST_IN_A_TURN => {
                        chain.truncate(1);
                        chain[0].ending = Ending::Error(Fault::EndlessTurn.into(), self.model[command].span);
                        return self.join(&chain, None, visit);
                    }
                    Some((junction, None)) => {
                        let links = self.links(junction);
                        if links.is_empty() {
                            self.join(&chain, None, visit)?;
                        }
                        seen.insert(junction.clone(), true);
                        open.push((junction.clone(), links.into_iter()));
                    }
                }
            } else if let Some((junction, _)) = open.pop() {
                seen.insert(junction, false);
            }
            chain.truncate(open.len());
            let Some((_, links)) = open.last_mut() else { return ControlFlow::Continue(()) };
            next = links.next();
        }
    }

    fn junction<T>(&self, chain: &[Link], open: &[(Junction, T)], holder: ComponentId) -> Junction {
        let (last, before) = (&chain[chain.len() - 1], open.last().map(|(junction, _)| junction));
        let (face, payload) = match before {
            Some(own) if self.model[own.face].prominence() >= self.model[last.command].prominence() => {
                (own.face, own.payload.clone())
            }
            _ => (last.command, last.notes.messages.iter().map(|(_, payload)| payload.clone()).collect()),
        };
        let has_failed = last.notes.failed_assertion.is_some() || before.is_some_and(|own| own.has_failed);
        Junction { state: last.target.clone(), holder, face, payload, has_failed }
    }

    /// What the holder of the turn can do next.
    fn links(&self, junction: &Junction) -> Vec<Link<'m>> {
        let mut links = Vec::new();
        let _ = self.commands(&junction.state, Some(junction.holder), &mut |path| {
            links.extend(path.command.filter(|_| path.ending != Ending::Blocked).map(|id| Link::of(id, &path)));
            ControlFlow::<()>::Continue(())
        });
        links
    }

    /// Visits a chain as one path. One that loops for ever leads back to where it began.
    fn join<B>(
        &self,
        chain: &[Link<'m>],
        loops_to: Option<&[i64]>,
        visit: &mut dyn FnMut(Path<'_, 'm>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let (last, mut notes) = (&chain[chain.len() - 1], Notes::default());
        let face = chain.iter().rev().max_by_key(|link| self.model[link.command].prominence()).unwrap_or(last);
        for link in chain {
            notes.failed_assertion = notes.failed_assertion.or(link.notes.failed_assertion);
            notes.messages.extend_from_slice(&link.notes.messages);
            notes.marks.extend_from_slice(&link.notes.marks);
            notes.needs.extend_from_slice(&link.notes.needs);
        }
        visit(Path {
            command: Some(face.command),
            chain: &chain.iter().map(|link| link.command).collect::<Vec<_>>(),
            lazy_label: None,
            ending: last.ending.clone(),
            target: loops_to.unwrap_or(&last.target),
            is_endless: loops_to.is_some(),
            payloads: &face.notes.messages,
            notes: &notes,
        })
    }
}
