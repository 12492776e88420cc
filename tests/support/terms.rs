//! Seeded random models in every shipped and example algebra.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use fastrand::Rng;
use itertools::Itertools;

/// In a form, `P` is a process, `a` an action's name and `X` a call.
pub struct Algebra {
    pub rules: &'static str,
    pub extension: &'static str,
    /// `{definitions}` and `{system}` are filled in.
    file: &'static str,
    definition: &'static str,
    ends: &'static [&'static str],
    call: &'static str,
    /// A call may come only after one of these.
    guards: &'static [&'static str],
    choices: &'static [&'static str],
    /// No call comes back through these, so every model is finite.
    operators: &'static [&'static str],
}

pub const ALGEBRAS: [Algebra; 6] = [
    Algebra {
        rules: "src/front/algebra/ccs.sos",
        extension: "ccs",
        file: "{definitions}System = {system};",
        definition: "agent X = P;",
        ends: &["0"],
        call: "X",
        guards: &["a.P", "'a.P", "a.P", "'a.P", "tau.P"],
        choices: &["P + P"],
        operators: &["P | P", "P | P", "P | P", "P \\ {a, a}", "P[a/b1]", "P[a/b0, a/b2]"],
    },
    Algebra {
        rules: "src/front/algebra/lotos.sos",
        extension: "lot",
        file: "specification System[b0, b1, b2] : exit behaviour {system} where\n{definitions}endspec",
        definition: "process X[b0, b1, b2] : exit := P endproc",
        ends: &["stop", "exit", "exit"],
        call: "X[b1, b2, b0]",
        guards: &["a; P", "a; P", "i; P"],
        choices: &["P [] P"],
        operators: &[
            "P ||| P",
            "P || P",
            "P |[a]| P",
            "P |[a, a]| P",
            "hide a in P",
            "P >> P",
            "P [> P",
            "X[a, a, a]",
            "par g in [a, a] ||| (g; P)",
            "choice g in [a, a] [] (g; P)",
        ],
    },
    Algebra {
        rules: "src/front/algebra/csp.sos",
        extension: "csp",
        file: "channel b0, b1, b2\n{definitions}System = {system}",
        definition: "X = P",
        ends: &["STOP", "SKIP", "SKIP"],
        call: "X",
        guards: &["a -> P"],
        choices: &["P [] P", "P |~| P", "P [> P"],
        operators: &[
            "P ||| P",
            "P [| {a} |] P",
            "P [| {| a, a |} |] P",
            "P [{a, a} || {a, a}] P",
            "P \\ {a}",
            "P [[a <- a, a <- a]]",
            "P ; P",
            "P /\\ P",
            "P [| {a} |> P",
        ],
    },
    Algebra {
        rules: "examples/algebras/vccs.sos",
        extension: "vccs",
        file: "const Top = 1;\n{definitions}System = Start(0);\nStart(n) = {system};",
        definition: "X(n) = P;",
        ends: &["nil"],
        call: "X((n + 1) % 2)",
        guards: &["a!n.P", "a?n:0..Top.P", "a?m:0..1.a!m.P", "tau.P", "a.P", "'a.P"],
        choices: &["P + P", "when n = 0 then P + when 0 < n then P"],
        operators: &["P | P", "P | P", "P \\ {a}"],
    },
    Algebra {
        rules: "examples/algebras/acp.sos",
        extension: "acp",
        file: "comm b0 | b1 = b2;\ncomm b2 | b2 = b0;\n{definitions}proc System = {system};",
        definition: "proc X = P;",
        ends: &["delta", "eps", "a"],
        call: "X",
        guards: &["a . P", "a . P", "tau . P"],
        choices: &["P + P"],
        operators: &["P || P", "P || P", "P || P", "P ||_ P", "P | P", "P . P", "encap({a}, P)", "hide({a}, P)"],
    },
    Algebra {
        rules: "examples/algebras/timed.sos",
        extension: "timed",
        file: "{definitions}System = {system};",
        definition: "X = P;",
        ends: &["nil"],
        call: "X",
        guards: &["a.P", "'a.P", "tau.P", "wait 2.a.P"],
        choices: &["P + P", "P after 2 then P"],
        operators: &["P | P", "P | P", "P \\ {a}"],
    },
];

const DEFINITIONS: usize = 3;

struct Writer<'a> {
    algebra: &'a Algebra,
    rng: Rng,
}

impl Writer<'_> {
    fn fill(&mut self, forms: &[&str], mut process: impl FnMut(&mut Self) -> String) -> String {
        let form = self.rng.choice(forms).unwrap();
        let pieces = form.chars().chunk_by(|own| own.is_alphanumeric());
        let pieces = pieces.into_iter().map(|(_, piece)| match piece.collect::<String>().as_str() {
            "P" => format!("({})", process(self)),
            "a" => format!("b{}", self.rng.usize(..3)),
            "X" => format!("X{}", self.rng.usize(..DEFINITIONS)),
            other => other.into(),
        });
        pieces.collect()
    }

    fn sequential(&mut self, depth: usize) -> String {
        let Algebra { ends, call, guards, choices, .. } = self.algebra;
        match self.rng.usize(..10) {
            0 => self.fill(ends, |_| unreachable!()),
            1..5 if depth > 0 => self.fill(choices, |this| this.sequential(depth - 1)),
            5..7 if depth > 0 => self.fill(guards, |this| this.sequential(depth - 1)),
            _ => self.fill(guards, |this| this.fill(&[call], |_| unreachable!())),
        }
    }

    fn system(&mut self, depth: usize) -> String {
        let Algebra { ends, call, guards, operators, .. } = self.algebra;
        match self.rng.usize(..12) {
            0..9 if depth > 0 => self.fill(operators, |this| this.system(depth - 1)),
            9 if depth > 0 => self.fill(guards, |this| this.system(depth - 1)),
            0..4 => self.fill(guards, |this| this.fill(ends, |_| unreachable!())),
            _ => self.fill(&[call], |_| unreachable!()),
        }
    }
}

impl Algebra {
    /// Its process is `System`.
    pub fn model(&self, seed: u64) -> String {
        let mut writer = Writer { algebra: self, rng: Rng::with_seed(seed) };
        let definitions = (0..DEFINITIONS).map(|number| {
            let form = self.definition.replace('X', &format!("X{number}"));
            writer.fill(&[&form], |this| this.sequential(2)) + "\n"
        });
        let definitions: String = definitions.collect();
        self.file.replace("{definitions}", &definitions).replace("{system}", &writer.system(2 + seed as usize % 2))
    }
}

/// What is the same for isomorphic systems, and for hardly any others: each state is coloured by all that
/// leads to it and from it. The system is given in the Aldebaran format.
pub fn fingerprint(aut: &str) -> (String, Vec<u64>) {
    let (header, steps) = aut.split_once('\n').unwrap();
    let steps = steps.lines().map(|line| line[1..line.len() - 1].split('"').collect_tuple().unwrap());
    let number = |text: &str| text.trim_matches(',').parse::<usize>().unwrap();
    let steps = steps.map(|(source, label, target)| (number(source), label, number(target))).collect_vec();
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let mut colours: HashMap<usize, u64> = steps.iter().map(|step| (step.2, 0)).chain([(0, 1)]).collect();
    loop {
        let mut next: HashMap<_, _> = colours.iter().map(|(state, colour)| (*state, hasher.hash_one(colour))).collect();
        for (source, label, target) in &steps {
            for (state, other, is_forward) in [(source, target, true), (target, source, false)] {
                next.insert(*state, next[state].wrapping_add(hasher.hash_one((label, colours[other], is_forward))));
            }
        }
        if next.values().unique().count() == colours.values().unique().count() {
            return (header.into(), next.into_values().sorted().collect());
        }
        colours = next;
    }
}
