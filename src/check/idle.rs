//! Finds what the user wrote and no run does.

use super::Context;
use super::outcome::NeverRan;
use crate::ir::{Model, Program};
use crate::search::Coverage;

/// The coverage must be that of a complete search.
pub fn never_ran(model: &Model, program: &Program, mut coverage: Coverage, context: &Context) -> Vec<NeverRan> {
    for (merged, hosts) in program.merged.hosts.iter().rev() {
        if hosts.iter().any(|host| coverage.has_taken(host.0)) {
            coverage.take(merged.0);
        }
    }
    let idle = model.activities.iter().filter(|own| !own.steps.iter().any(|id| coverage.has_taken(id.0)));
    idle.map(|own| NeverRan { kind: own.kind, name: own.name.clone(), place: context.sources.position(own.span) })
        .collect()
}
