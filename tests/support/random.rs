//! Seeded random TSL models that use most of the language.

use fastrand::Rng;
use itertools::Itertools;

use super::{Loaded, interpreted, try_load};
use forsooth::check::Resources;
use forsooth::front::Settings;

const MOST_STATES: u64 = 6_000;
const FEWEST_STATES: u64 = 8;
const COLOURS: [&str; 3] = ["red", "green", "blue"];

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Some models have states of many words.
    Wide,
    /// Only small ranges, which NuSMV needs.
    Narrow,
    /// Narrow, and with LTL properties too.
    Linear,
}

/// A model of a useful size. The same seed always gives the same one.
pub fn model(seed: u64, style: Style) -> Loaded {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        style,
        processes: Vec::new(),
        channels: Vec::new(),
        steps: Vec::new(),
    };
    loop {
        let text = format!("// seed {seed}\n{}", generator.specification());
        let queue_capacity = generator.chance(15).then_some(1);
        let loaded = match try_load(&text, &Settings { queue_capacity, ..Settings::default() }) {
            Ok(loaded) => loaded,
            // An index that was meant to be a run-time error may turn out to be a constant.
            Err(errors) if errors.starts_with("error: there is no channel") => continue,
            Err(errors) => panic!("{errors}\n{text}"),
        };
        let bounded = Resources { max_states: Some(MOST_STATES), ..interpreted().resources };
        if loaded.size_with(&bounded).is_ok_and(|own| own.figures.complete && own.figures.states >= FEWEST_STATES) {
            return loaded;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Boolean,
    Number(i32, i32),
    Colour,
}

impl Kind {
    fn name(self) -> String {
        match self {
            Self::Boolean => "boolean".into(),
            Self::Number(low, high) => format!("{low}..{high}"),
            Self::Colour => "Colour".into(),
        }
    }

    fn is_like(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

#[derive(Clone)]
struct Variable {
    name: String,
    kind: Kind,
    is_array: bool,
    is_writable: bool,
}

#[derive(Clone)]
struct Process {
    name: String,
    variables: Vec<Variable>,
}

struct Generator {
    random: Rng,
    style: Style,
    processes: Vec<Process>,
    channels: Vec<(String, Vec<Kind>)>,
    /// Conditions on steps that the model so far allows.
    steps: Vec<String>,
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    fn several<T>(
        &mut self,
        counts: std::ops::RangeInclusive<usize>,
        mut make: impl FnMut(&mut Self, usize) -> T,
    ) -> Vec<T> {
        (0..self.random.usize(counts)).map(|index| make(self, index)).collect()
    }

    fn kind(&mut self) -> Kind {
        self.pick(&[
            Kind::Boolean,
            Kind::Boolean,
            Kind::Number(0, 2),
            Kind::Number(0, 4),
            Kind::Number(-2, 1),
            Kind::Colour,
        ])
    }

    fn specification(&mut self) -> String {
        (self.processes, self.channels, self.steps) = Default::default();
        let mut lines = vec!["VERIFY Random {".to_owned(), "TYPE Colour = {red, green, blue};".to_owned()];
        lines.extend(self.several(0..=2, Self::channel));
        let declarations = self.several(1..=3, Self::variables);
        let (count, mut schemes) = (self.processes.len(), Vec::new());
        while schemes.len() < 2
            || !(0..count).all(|process| schemes.iter().any(|own: &Vec<usize>| own.contains(&process)))
        {
            let first = self.random.usize(..count);
            schemes.push((0..count).filter(|process| *process == first || self.chance(45)).collect());
        }
        for (process, variables) in declarations.into_iter().enumerate() {
            let own = schemes.iter().positions(|participants| participants.contains(&process)).collect_vec();
            let ending = self.pick(&["", "", "", " | STOP", ", STOP"]);
            lines.push(format!("PROCESS p{process} {{ {variables} EQUATION {}{ending}; }}", self.equation(&own)));
        }
        for (scheme, participants) in schemes.iter().enumerate() {
            let transactions =
                self.several(1..=2, |this, index| this.transaction(format!("t{scheme}_{index}"), participants));
            lines.push(format!("SCHEME S{scheme} {{\n{}\n}}", transactions.join("\n")));
        }
        let everything = self.visible(&(0..count).collect_vec());
        if self.chance(20) {
            lines.push(format!("INIT {};", self.expr(Kind::Boolean, &everything, 1)));
        }
        lines.extend(self.fairness(&everything));
        lines.push(format!("INVARIANT {} or {};", self.atom(&everything), self.atom(&everything)));
        lines.extend(self.several(3..=5, |this, index| format!("SPEC {};", this.ctl(&everything, 1 + index % 3))));
        if self.style == Style::Linear {
            lines.extend(self.several(4..=4, |this, index| {
                format!("LTLSPEC {};", this.ltl(&everything, 1 + index % 3, index == 1))
            }));
        }
        lines.join("\n") + "\n}\n"
    }

    fn channel(&mut self, index: usize) -> String {
        let kinds = self.several(1..=2, |this, _| this.kind());
        let faults = ["LOSSY", "DUPLICATING", "UNORDERED"].into_iter().filter(|_| self.chance(35)).join(" ");
        let (capacity, types) = (self.random.usize(1..=3), kinds.iter().map(|kind| kind.name()).join(", "));
        if self.chance(25) {
            self.channels.extend((0..2).map(|member| (format!("c{index}[{member}]"), kinds.clone())));
            return format!("CHANNEL c{index}[k : 0..1][{capacity}] OF ({types}) {faults};");
        }
        self.channels.push((format!("c{index}"), kinds));
        format!("CHANNEL c{index}[{capacity}] OF ({types}) {faults};")
    }

    fn variables(&mut self, process: usize) -> String {
        let mut variables = Vec::new();
        let declarations = self.several(1..=3, |this, index| {
            let (kind, is_array, is_frozen) = (this.kind(), this.chance(15), this.chance(8));
            variables.push(Variable { name: format!("v{index}"), kind, is_array, is_writable: !is_frozen });
            let initial = if this.chance(80) { format!(" = {}", this.constant(kind)) } else { String::new() };
            let (frozen, array) =
                (if is_frozen { "FROZEN " } else { "" }, if is_array { "ARRAY 0..1 OF " } else { "" });
            let range = match kind {
                Kind::Number(low, _) if this.style == Style::Wide && !initial.is_empty() && this.chance(50) => {
                    format!("ARRAY 1..{} OF {low}..40000 : ballast{index} = 7; ", this.random.usize(1..9))
                }
                _ => String::new(),
            };
            format!("{range}{frozen}{array}{} : v{index}{initial};", kind.name())
        });
        self.processes.push(Process { name: format!("p{process}"), variables });
        declarations.join(" ")
    }

    fn equation(&mut self, schemes: &[usize]) -> String {
        let whole = match schemes {
            [only] => format!("S{only}"),
            _ => {
                let (left, right) = schemes.split_at(self.random.usize(1..schemes.len()));
                let again = if self.chance(20) { format!(", S{}", left[0]) } else { String::new() };
                format!("({}{}{}{again})", self.equation(left), self.pick(&[" | ", " | ", ", "]), self.equation(right))
            }
        };
        whole + self.pick(&["", "", "", "*", "?", "+"])
    }

    fn visible(&self, processes: &[usize]) -> Vec<Variable> {
        let own = |process: &Process| {
            process
                .variables
                .iter()
                .map(|own| Variable { name: format!("{}.{}", process.name, own.name), ..own.clone() })
                .collect_vec()
        };
        processes.iter().flat_map(|process| own(&self.processes[*process])).collect()
    }

    /// The events are made in one global order, so the chart is always sound.
    fn transaction(&mut self, name: String, participants: &[usize]) -> String {
        let mut events = vec![Vec::new(); self.processes.len()];
        let mut in_flight: Vec<(usize, usize, String, Vec<Kind>)> = Vec::new();
        for number in 0..self.random.usize(0..=4) {
            let agent = self.pick(participants);
            let own = self.processes[agent].variables.clone();
            let receivers =
                participants.iter().copied().filter(|other| *other != agent && self.chance(70)).collect_vec();
            let event = match self.random.u32(..10) {
                0..4 if !receivers.is_empty() => {
                    let (kinds, message) = (self.several(0..=2, |this, _| this.kind()), format!("m{number}"));
                    in_flight.extend(receivers.iter().map(|to| (agent, *to, message.clone(), kinds.clone())));
                    self.steps.extend([format!("sent({message})"), format!("received(p{agent}.{message})")]);
                    format!("send({message}{})", self.payload(&kinds, &own, false))
                }
                4..8 if !self.channels.is_empty() => {
                    let (mut channel, kinds) = self.pick(&self.channels.clone());
                    if let Some((family, _)) = channel.split_once('[').filter(|_| self.chance(40)) {
                        channel = format!("{family}[{}]", self.fitting(Kind::Number(0, 1), &own));
                    }
                    match self.chance(60) {
                        true => format!("put({channel}{})", self.payload(&kinds, &own, true)),
                        false => self.receipt(format!("get({channel}"), &kinds, &own),
                    }
                }
                _ => self.block(&own, 2),
            };
            events[agent].push(event);
            let arrivals = if self.chance(50) { in_flight.len() } else { 0 };
            self.deliver(in_flight.drain(..arrivals).collect(), &mut events);
        }
        self.deliver(in_flight, &mut events);
        let agents = events
            .iter()
            .enumerate()
            .filter(|(_, own)| !own.is_empty())
            .map(|(agent, own)| format!("p{agent} : {};", own.join(", ")));
        let condition = self.expr(Kind::Boolean, &self.visible(participants), 1);
        let guard = match self.random.u32(..20) {
            0..6 => format!("GUARD {condition};"),
            6 => "GUARD timeout;".into(),
            7 => format!("GUARD timeout or {condition};"),
            8 if !self.channels.is_empty() => format!("GUARD {};", self.about_a_channel()),
            _ => String::new(),
        };
        self.steps.push(format!("started({name})"));
        format!("  TRANSACTION {name} {{ AGENTS {{ {} }} {guard} }}", agents.format("\n    "))
    }

    fn deliver(&mut self, messages: Vec<(usize, usize, String, Vec<Kind>)>, events: &mut [Vec<String>]) {
        for (from, to, message, kinds) in messages {
            let own = self.processes[to].variables.clone();
            events[to].push(self.receipt(format!("recv(p{from}.{message}"), &kinds, &own));
        }
    }

    fn payload(&mut self, kinds: &[Kind], own: &[Variable], may_be_free: bool) -> String {
        let values = kinds
            .iter()
            .map(|kind| if may_be_free && self.chance(15) { "any".into() } else { self.fitting(*kind, own) })
            .join(", ");
        if kinds.is_empty() { values } else { format!(", ({values})") }
    }

    fn receipt(&mut self, opening: String, kinds: &[Kind], own: &[Variable]) -> String {
        let mut target = |kind: &Kind| {
            let is_strict = self.chance(85);
            let suitable = own.iter().filter(|variable| {
                variable.is_writable && if is_strict { variable.kind == *kind } else { variable.kind.is_like(*kind) }
            });
            self.place(&suitable.cloned().collect_vec(), own).unwrap_or_else(|| "_".into())
        };
        match &kinds.iter().map(&mut target).collect_vec()[..] {
            [] => format!("{opening})"),
            [only] if only != "_" && self.chance(50) => {
                format!("{opening}), {}, {{ {only} := din; }}", self.block(own, 0))
            }
            targets => format!("{opening}, ({}))", targets.join(", ")),
        }
    }

    fn place(&mut self, candidates: &[Variable], scope: &[Variable]) -> Option<String> {
        let variable = (!candidates.is_empty()).then(|| self.pick(candidates))?;
        let scalars = scope.iter().filter(|own| !own.is_array).cloned().collect_vec();
        Some(if variable.is_array {
            format!("{}[{}]", variable.name, self.fitting(Kind::Number(0, 1), &scalars))
        } else {
            variable.name
        })
    }

    fn block(&mut self, own: &[Variable], depth: usize) -> String {
        let writable = own.iter().filter(|variable| variable.is_writable).cloned().collect_vec();
        let stmts = self.several(1..=2, |this, _| match this.random.u32(..20) {
            0..4 if depth > 0 => {
                let condition = if this.chance(25) { "any".into() } else { this.expr(Kind::Boolean, own, 1) };
                format!("if {condition} {} else {}", this.block(own, depth - 1), this.block(own, depth - 1))
            }
            4 => format!("assert {} or {};", this.expr(Kind::Boolean, own, 1), this.expr(Kind::Boolean, own, 1)),
            _ if writable.is_empty() => String::new(),
            _ => {
                let variable = this.pick(&writable);
                let value = if this.chance(12) { "any".into() } else { this.fitting(variable.kind, own) };
                format!("{} := {value};", this.place(&[variable], own).unwrap())
            }
        });
        format!("{{ {} }}", stmts.join(" "))
    }

    fn constant(&mut self, kind: Kind) -> String {
        match kind {
            Kind::Boolean => self.pick(&["true", "false"]).into(),
            Kind::Number(low, high) => format!("({})", self.random.i32(low..=high)),
            Kind::Colour => self.pick(&COLOURS).into(),
        }
    }

    /// A value that is in range, but for a rare run-time error.
    fn fitting(&mut self, kind: Kind, scope: &[Variable]) -> String {
        let value = self.expr(kind, scope, 2);
        match kind {
            Kind::Number(low, high) if self.chance(95) => format!("({value} mod {} + ({low}))", high - low + 1),
            _ => value,
        }
    }

    fn expr(&mut self, kind: Kind, scope: &[Variable], depth: usize) -> String {
        if depth == 0 || self.chance(20) {
            let candidates = scope.iter().filter(|variable| variable.kind.is_like(kind)).cloned().collect_vec();
            return self.place(&candidates, scope).filter(|_| self.chance(85)).unwrap_or_else(|| self.constant(kind));
        }
        let (number, depth) = (Kind::Number(-1, 3), depth - 1);
        let (operands, operator) = match (kind, self.random.u32(..10)) {
            (_, 0) | (Kind::Colour, _) => {
                return format!(
                    "({} ? {} : {})",
                    self.expr(Kind::Boolean, scope, depth),
                    self.expr(kind, scope, depth),
                    self.expr(kind, scope, depth)
                );
            }
            (Kind::Boolean, 1) => return format!("(~{})", self.expr(kind, scope, depth)),
            (Kind::Boolean, 2..5) => (kind, self.pick(&["and", "or", "->", "<->"])),
            (Kind::Boolean, 5..8) => (
                self.pick(scope.iter().map(|own| own.kind).chain([number]).collect_vec().as_slice()),
                self.pick(&["=", "!="]),
            ),
            (Kind::Boolean, _) => (number, self.pick(&["<", "<=", ">", ">="])),
            (_, 1) => {
                return format!(
                    "({} {} {})",
                    self.expr(kind, scope, depth),
                    self.pick(&["/", "mod"]),
                    self.pick(&["2", "3", "(-2)"])
                );
            }
            (_, 2) if self.chance(25) => (number, self.pick(&["/", "mod"])),
            _ => (number, self.pick(&["+", "+", "-", "*"])),
        };
        format!("({} {operator} {})", self.expr(operands, scope, depth), self.expr(operands, scope, depth))
    }

    fn about_a_channel(&mut self) -> String {
        let (channel, kinds) = self.pick(&self.channels.clone());
        let pattern =
            kinds.iter().map(|kind| if self.chance(30) { "_".into() } else { self.constant(*kind) }).join(", ");
        self.pick(&[
            format!("empty({channel})"),
            format!("(~full({channel}))"),
            format!("(len({channel}) < 2)"),
            format!("contains({channel}, ({pattern}))"),
        ])
    }

    fn atom(&mut self, everything: &[Variable]) -> String {
        let process = self.random.usize(..self.processes.len());
        match self.random.u32(..40) {
            0..8 => format!("idle(p{process})"),
            8..12 if !self.channels.is_empty() => self.about_a_channel(),
            12 => self.pick(&self.steps.clone()),
            _ => self.expr(Kind::Boolean, everything, 1),
        }
    }

    fn fairness(&mut self, everything: &[Variable]) -> Vec<String> {
        let transactions =
            self.steps.iter().filter_map(|step| step.strip_prefix("started(")?.strip_suffix(')')).map(String::from);
        let subjects = transactions
            .chain(self.processes.iter().map(|own| own.name.clone()))
            .chain(self.channels.iter().map(|(name, _)| name.clone()));
        let subjects = subjects.collect_vec();
        match self.random.u32(..10) {
            0..3 => self.several(1..=2, |this, _| format!("FAIRNESS {};", this.atom(everything))),
            3..6 => self
                .several(1..=3, |this, _| format!("FAIR {} {};", this.pick(&["", "", "STRONG"]), this.pick(&subjects))),
            _ => Vec::new(),
        }
    }

    fn ltl(&mut self, everything: &[Variable], depth: usize, has_past: bool) -> String {
        if depth == 0 {
            return self.atom(everything);
        }
        let (left, right) = (self.ltl(everything, depth - 1, has_past), self.atom(everything));
        match self.random.u32(..12) {
            0..3 if has_past => format!("(G ({} {left}))", self.pick(&["Y", "Z", "O", "H"])),
            3 if has_past => format!("(F ({left} {} {right}))", self.pick(&["S", "T"])),
            0 | 4 => format!("({left} {} {right})", self.pick(&["U", "W", "R"])),
            1 | 5 => format!("({right} {} {left})", self.pick(&["U", "and", "or"])),
            6 => format!("(G ({right} -> {left}))"),
            _ => format!("({} {left})", self.pick(&["G", "F", "F", "G F", "F G", "X", "~ G"])),
        }
    }

    fn ctl(&mut self, everything: &[Variable], depth: usize) -> String {
        if depth == 0 {
            return self.atom(everything);
        }
        let (left, right) = (self.ctl(everything, depth - 1), self.atom(everything));
        match self.random.u32(..12) {
            0 => format!("{} [{right} U {left}]", self.pick(&["A", "E"])),
            1 => format!("{} [{left} U {right}]", self.pick(&["A", "E"])),
            2 => format!("({left} {} {})", self.pick(&["and", "or", "->"]), self.ctl(everything, depth - 1)),
            3 => format!("(~(EF {left}))"),
            4 => format!("(AG ({right} -> {left}))"),
            _ => format!("({} {left})", self.pick(&["AG", "AF", "AF", "AX", "EG", "EF", "EX"])),
        }
    }
}
