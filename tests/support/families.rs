//! Systems of any size, written once for us and once for each peer.

use itertools::Itertools;

/// Definitions, each a sum of sequences of actions that end in a name, and the names that run in parallel.
pub struct Ccs {
    definitions: Vec<(String, Vec<Vec<String>>)>,
    parallel: Vec<String>,
    restricted: Vec<String>,
}

fn definition(name: String, body: &str) -> (String, Vec<Vec<String>>) {
    (name, body.split(" + ").map(|summand| summand.split('.').map(String::from).collect()).collect())
}

/// Milner's scheduler. It has 3n * 2^(n - 1) states.
pub fn scheduler(cells: usize) -> Ccs {
    let definitions = (0..cells).flat_map(|i| {
        let next = (i + 1) % cells;
        [
            definition(format!("Idle{i}"), &format!("c{i}.Ready{i}")),
            definition(format!("Ready{i}"), &format!("a{i}.Busy{i}")),
            definition(format!("Busy{i}"), &format!("'c{next}.b{i}.Idle{i} + b{i}.'c{next}.Idle{i}")),
        ]
    });
    Ccs {
        definitions: definitions.collect(),
        parallel: (0..cells).map(|i| format!("{}{i}", if i == 0 { "Ready" } else { "Idle" })).collect(),
        restricted: (0..cells).map(|i| format!("c{i}")).collect(),
    }
}

pub fn scheduler_in_promela(cells: usize) -> String {
    let cell = |i: usize| {
        let (next, start) = ((i + 1) % cells, if i == 0 { "goto ready;" } else { "" });
        format!(
            "active proctype cell{i}() {{ {start}
idle:   c{i}?_;
ready:  skip;
        if
        :: c{next}!0; skip
        :: skip; c{next}!0
        fi;
        goto idle
}}\n"
        )
    };
    (0..cells).map(|i| format!("chan c{i} = [0] of {{ bit }};\n")).chain((0..cells).map(cell)).collect()
}

/// The forks that a philosopher takes, in order. The first is left-handed, so there is no deadlock.
fn forks(i: usize, seats: usize) -> (usize, usize) {
    if i == 0 { (1, 0) } else { (i, (i + 1) % seats) }
}

pub fn philosophers(seats: usize) -> Ccs {
    let definitions = (0..seats).flat_map(|i| {
        let (first, second) = forks(i, seats);
        [
            definition(format!("Phil{i}"), &format!("'up{first}.'up{second}.'down{first}.'down{second}.Phil{i}")),
            definition(format!("Fork{i}"), &format!("up{i}.down{i}.Fork{i}")),
        ]
    });
    Ccs {
        definitions: definitions.collect(),
        parallel: (0..seats).flat_map(|i| [format!("Fork{i}"), format!("Phil{i}")]).collect(),
        restricted: (0..seats).flat_map(|i| [format!("up{i}"), format!("down{i}")]).collect(),
    }
}

pub fn philosophers_in_promela(seats: usize) -> String {
    let philosopher = |i: usize| {
        let (first, second) = forks(i, seats);
        format!(
            "active proctype phil{i}() {{
    do
    :: d_step {{ !fork[{first}]; fork[{first}] = 1 }}
       d_step {{ !fork[{second}]; fork[{second}] = 1 }}
       fork[{first}] = 0;
       fork[{second}] = 0
    od
}}\n"
        )
    };
    format!("bit fork[{seats}];\n{}", (0..seats).map(philosopher).format(""))
}

impl Ccs {
    pub fn text(&self) -> String {
        let sum = |summands: &[Vec<String>]| summands.iter().map(|summand| summand.join(".")).join(" + ");
        let definitions = self.definitions.iter().map(|(name, body)| format!("{name} = {};\n", sum(body)));
        format!(
            "{}System = ({}) \\ {{{}}};\n",
            definitions.format(""),
            self.parallel.join(" | "),
            self.restricted.join(", ")
        )
    }

    /// The same rules as conditional rewrites, and a search of every state.
    pub fn in_maude(&self) -> String {
        let action =
            |text: &String| text.strip_prefix('\'').map_or(format!("inp('{text})"), |name| format!("out('{name})"));
        let summand = |parts: &Vec<String>| {
            let (name, actions) = parts.split_last().unwrap();
            actions.iter().rfold(format!("call('{name})"), |rest, first| format!("pre({}, {rest})", action(first)))
        };
        let joined = |operator: &str, terms: Vec<String>| {
            terms.into_iter().reduce(|left, right| format!("{operator}({left}, {right})")).unwrap()
        };
        let definitions = self.definitions.iter().map(|(name, body)| {
            format!("eq body('{name}) = {} .\n", joined("sum", body.iter().map(summand).collect()))
        });
        format!(
            "mod CCS is
protecting QID .
sorts Act Proc Step State Names .
subsort Proc < Step .
subsort Qid < Names .
op __ : Names Names -> Names [ctor assoc comm] .
op tau : -> Act [ctor] .
ops inp out : Qid -> Act [ctor] .
op call : Qid -> Proc [ctor] .
op pre : Act Proc -> Proc [ctor frozen] .
ops sum par : Proc Proc -> Proc [ctor frozen] .
op res : Proc Names -> Proc [ctor frozen] .
op {{_}}_ : Act Proc -> Step [ctor frozen] .
op <_> : Proc -> State [ctor frozen] .
op body : Qid -> Proc .
op co : Act ~> Act .
op blocked : Act Names -> Bool .
vars P Q P' Q' : Proc . vars A B : Act . var X : Qid . var L : Names .
eq co(inp(X)) = out(X) .
eq co(out(X)) = inp(X) .
eq blocked(inp(X), X L) = true .
eq blocked(out(X), X L) = true .
eq blocked(A, L) = false [owise] .
rl pre(A, P) => {{A}} P .
crl call(X) => {{A}} P' if body(X) => {{A}} P' .
crl sum(P, Q) => {{A}} P' if P => {{A}} P' .
crl sum(P, Q) => {{A}} Q' if Q => {{A}} Q' .
crl par(P, Q) => {{A}} par(P', Q) if P => {{A}} P' .
crl par(P, Q) => {{A}} par(P, Q') if Q => {{A}} Q' .
crl par(P, Q) => {{tau}} par(P', Q') if P => {{A}} P' /\\ B := co(A) /\\ Q => {{B}} Q' .
crl res(P, L) => {{A}} res(P', L) if P => {{A}} P' /\\ not blocked(A, L) .
crl < P > => < P' > if P => {{A}} P' .
{}endm
search < res({}, {}) > =>! S:State .
quit
",
            definitions.format(""),
            joined("par", self.parallel.iter().map(|name| format!("call('{name})")).collect()),
            self.restricted.iter().map(|name| format!("'{name}")).format(" "),
        )
    }
}
