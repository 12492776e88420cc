//! Divides a model's state among the modules or processes of an export.

use itertools::Itertools;

use super::export::Portable;
use crate::ir::{Model, Type, VariableId, pass};

/// A component with its variables, or a queue, or what is left over.
pub struct Part {
    pub name: String,
    pub variables: Vec<VariableId>,
    /// What the names of its variables begin with, which need not be repeated inside it.
    prefix: String,
}

impl Part {
    pub fn local_name<'n>(&self, name: &'n str) -> &'n str {
        name.strip_prefix(&self.prefix).unwrap_or(name)
    }
}

/// Replaces the model's queues by arrays, and says which part has each variable of the state.
pub fn divide(portable: &mut Portable) -> Vec<Part> {
    let model: &mut Model = &mut portable.model;
    let queues = model.variable_ids().filter_map(|id| match &model[id].ty {
        Type::Queue(queue) => Some((id, model.full_name(id), model[id].name.clone(), queue.fields.len())),
        Type::Data { .. } => None,
    });
    let queues = queues.collect_vec();
    let renamed = pass::replace_queues(model);

    let mut unclaimed = model.variables.iter().map(|variable| variable.in_state()).collect_vec();
    let mut part = |name: String, prefix, candidates: &mut dyn Iterator<Item = VariableId>| Part {
        name,
        prefix,
        variables: candidates.filter(|id| std::mem::take(&mut unclaimed[id.0])).collect(),
    };
    let queues = queues.into_iter().map(|(id, name, own_name, fields)| {
        part(name, format!("{own_name}."), &mut (renamed[id.0].0..).take(1 + fields).map(VariableId))
    });
    let queues = queues.collect_vec();
    let components = model.component_ids().map(|id| {
        part(
            model[id].name.clone(),
            String::new(),
            &mut model.variable_ids().filter(|own| model[*own].owner == Some(id)),
        )
    });
    let mut parts = components.chain(queues).collect_vec();
    parts.push(part("shared".into(), String::new(), &mut model.variable_ids()));
    parts.retain(|part| !part.variables.is_empty());
    parts
}
