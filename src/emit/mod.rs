//! Writers from the IR to text. Templates give each one's skeleton, and one printer its expressions.

mod cspm;
mod export;
mod expr;
mod ir;
mod murphi;
mod names;
mod parts;
mod promela;
pub mod rust;
mod smv;

pub use export::{Export, Omission};

use crate::ir::pass::{self, Keep};
use crate::ir::{Model, Program};
use crate::source::Diagnostic;

/// A language that a model can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Smv,
    Promela,
    Cspm,
    Murphi,
    Rust,
    Ir,
}

impl Target {
    /// Whether its steps are programs, and not equations.
    fn has_statements(self) -> bool {
        !matches!(self, Self::Smv | Self::Cspm)
    }
}

/// Writes a model with the same behaviour in another language, or refuses it.
pub fn export(model: &Model, target: Target) -> Result<Export, Diagnostic> {
    model.lazy.iter().try_for_each(|lazy| Err(lazy.refusal("export this model")))?;
    let whole = |text| Ok(Export { text, omissions: Vec::new() });
    match target {
        Target::Smv => smv::write(model),
        Target::Promela => promela::write(model),
        Target::Cspm => cspm::write(model),
        Target::Murphi => murphi::write(model),
        Target::Ir => whole(ir::write(model)),
        Target::Rust => {
            let mut model = model.clone();
            model.watched = model.properties.iter().flat_map(|property| property.formula.atoms()).cloned().collect();
            pass::remember_steps(&mut model);
            whole(rust::write(&Program::new(model, Keep::DistinctStates, false)))
        }
    }
}

fn render(template: &impl askama::Template) -> String {
    let text = template.render().expect("the templates only print strings and numbers");
    format!("{}\n", text.trim_end())
}

fn indent(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("    {line}"))
}
