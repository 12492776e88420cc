//! A transition system in layers, from the top down.

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Drawing, LINE, MARGIN, Point, Shape, arrowhead, width_of};
use crate::lts::{Label, Lts, State, TAU};
use crate::report::behaviour::advice;
use crate::source::Diagnostic;

const MOST_STATES: usize = 150;
const MOST_TRANSITIONS: usize = 400;

const RADIUS: f64 = 14.0;
/// How far a loop reaches to the right of its state's centre.
const LOOP: f64 = 38.0;
/// The length of the arrow into the initial state.
const ENTRY: f64 = 24.0;

/// The labels of the transitions between two states, which share an arrow.
struct Bundle<'b> {
    labels: Vec<&'b str>,
    is_internal: bool,
}

impl Bundle<'_> {
    fn size(&self) -> (f64, f64) {
        (self.labels.iter().map(|label| width_of(label)).fold(0.0, f64::max), self.labels.len() as f64 * LINE)
    }

    fn texts(&self, centre: Point) -> impl Iterator<Item = Shape> {
        let top = centre.moved(0.0, (LINE - self.size().1) / 2.0);
        (0..)
            .zip(&self.labels)
            .map(move |(row, label)| Shape::text(top.moved(0.0, f64::from(row) * LINE), label, "middle halo"))
    }
}

pub fn graph(lts: &Lts, title: &str) -> Result<Drawing, Diagnostic> {
    let (states, transitions) = (lts.states().len(), lts.transition_count());
    if states > MOST_STATES || transitions > MOST_TRANSITIONS {
        let message = format!(
            "{states} states and {transitions} transitions are too many to draw; the limits are {MOST_STATES} and {MOST_TRANSITIONS}"
        );
        return Err(Diagnostic::new(message).hint(advice(lts)));
    }
    let mut bundles: IndexMap<(State, State), Bundle> = IndexMap::new();
    for (state, step) in lts.states().flat_map(|state| lts.from(state).iter().map(move |step| (state, step))) {
        let bundle = bundles.entry((state, step.target)).or_insert(Bundle { labels: Vec::new(), is_internal: true });
        bundle.labels.push(name(lts, step.label));
        bundle.is_internal &= step.label == TAU;
    }
    let layout = laid_out(lts, &bundles);
    let point =
        |x: Option<f64>, y: Option<f64>| Point { x: x.unwrap_or(0.0) + MARGIN, y: y.unwrap_or(0.0) + MARGIN + ENTRY };
    let node = |state: State| layout.node(&state.to_string()).expect("every state is a node");
    let centre = |state: State| point(node(state).x, node(state).y);
    let (mut lines, mut texts, mut corners) = (Vec::new(), Vec::new(), Vec::new());
    for (&(from, to), bundle) in &bundles {
        let class = if bundle.is_internal { "line dashed" } else { "line" };
        let (width, height) = bundle.size();
        let label = match layout.edge(&from.min(to).to_string(), &from.max(to).to_string(), Some(&from.to_string())) {
            Some(edge) => {
                let mut bends = edge.points[1..edge.points.len() - 1]
                    .iter()
                    .map(|own| point(Some(own.x), Some(own.y)))
                    .collect_vec();
                if from > to {
                    bends.reverse();
                }
                lines.extend(curve(centre(from), &bends, centre(to), class));
                corners.extend(bends);
                point(edge.x, edge.y)
            }
            None => {
                let at = |right, down| centre(from).moved(right, down);
                let (out, back, tip) = (at(LOOP + 7.0, -22.0), at(LOOP + 7.0, 22.0), at(12.5, 6.0));
                lines.push(Shape::Path(format!("M{} C{out} {back} {tip}", at(12.5, -6.0)), class));
                lines.push(arrowhead(back, tip, "head"));
                at(LOOP + 4.0 + width / 2.0, 0.0)
            }
        };
        texts.extend(bundle.texts(label));
        corners.push(label.moved(width / 2.0, height / 2.0));
    }
    let entry = centre(lts.initial).moved(0.0, -RADIUS);
    lines.push(Shape::Path(format!("M{} L{entry}", entry.moved(0.0, -ENTRY)), "line"));
    lines.push(arrowhead(entry.moved(0.0, -ENTRY), entry, "head"));
    for (state, diverges) in lts.states().zip(lts.on_internal_cycles()) {
        let class = if diverges {
            "state diverges"
        } else if state == lts.initial {
            "state initial"
        } else {
            "state"
        };
        lines.push(match lts.from(state) {
            [] => Shape::Box(centre(state).moved(-12.0, -12.0), 24.0, 24.0, "state stops"),
            _ => Shape::Circle(centre(state), RADIUS, class),
        });
        texts.push(Shape::text(centre(state), &state.to_string(), "middle"));
        corners.push(centre(state).moved(RADIUS, RADIUS));
    }
    let furthest = |side: fn(&Point) -> f64| corners.iter().map(side).fold(0.0, f64::max) + MARGIN;
    let (width, height) = (furthest(|own| own.x), furthest(|own| own.y));
    Ok(Drawing { title: title.into(), width, height, groups: vec![(None, lines), (None, texts)] })
}

fn name(lts: &Lts, label: Label) -> &str {
    if label == TAU { "τ" } else { &lts.labels[label as usize] }
}

/// Loops are left out, but their states are made large enough for them.
fn laid_out(lts: &Lts, bundles: &IndexMap<(State, State), Bundle>) -> Graph<NodeLabel, EdgeLabel> {
    let mut graph = Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: false });
    for state in lts.states() {
        let room =
            bundles.get(&(state, state)).map(Bundle::size).map(|(width, height)| (2.0 * (LOOP + 4.0 + width), height));
        let (width, height) = room.unwrap_or((2.0 * RADIUS, 0.0));
        graph.set_node(
            state.to_string(),
            Some(NodeLabel { width, height: height.max(2.0 * RADIUS), ..NodeLabel::default() }),
        );
    }
    for ((from, to), bundle) in bundles.iter().filter(|((from, to), _)| from != to) {
        let (width, height) = bundle.size();
        let label = EdgeLabel { width, height, labelpos: LabelPos::Center, ..EdgeLabel::default() };
        // States are numbered by their distance from the start, so with every edge pointing away the layers are few.
        graph.set_edge(from.min(to).to_string(), from.max(to).to_string(), Some(label), Some(&from.to_string()));
    }
    dagre::layout(
        &mut graph,
        Some(LayoutOptions { nodesep: 26.0, edgesep: 16.0, ranksep: 70.0, ..LayoutOptions::default() }),
    );
    graph
}

/// An arrow from the rim of one state to that of another, with its corners rounded. Its bends are in layers of
/// labels and of states by turns. It runs upright through each layer, and so sideways only where nothing is drawn.
fn curve(from: Point, bends: &[Point], to: Point, class: &'static str) -> [Shape; 2] {
    let down = (to.y - from.y).signum();
    let clear_of = |state: Point, bend: Option<&Point>, down: f64| {
        state.moved(bend.map_or(0.0, |bend| (bend.x - state.x) / 3.0).clamp(-44.0, 44.0), down * (RADIUS + 14.0))
    };
    let (first, last) = (clear_of(from, bends.first(), down), clear_of(to, bends.last(), -down));
    let upright = bends.iter().zip([LINE / 2.0, RADIUS + 8.0].into_iter().cycle());
    let upright = upright.flat_map(|(bend, half)| [bend.moved(0.0, -down * half), bend.moved(0.0, down * half)]);
    let (start, tip) = (from.toward(first, RADIUS), to.toward(last, RADIUS + 1.0));
    let corners = [start, first].into_iter().chain(upright).chain([last, tip]).tuple_windows();
    let rounded = corners
        .map(|(before, bend, after)| format!("L{} Q{bend} {} ", bend.toward(before, 6.0), bend.toward(after, 6.0)));
    [Shape::Path(format!("M{start} {}L{tip}", rounded.collect::<String>()), class), arrowhead(last, tip, "head")]
}
