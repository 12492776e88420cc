//! Promela and Murphi programs: those in `tests/programs`, and seeded random ones.

use fastrand::Rng;
use itertools::Itertools;

/// A small program, with what its own tool says of it.
pub struct Construct {
    pub title: String,
    pub text: String,
    /// `None` if a run-time error stops that tool's search.
    pub states: Option<u64>,
    /// For Promela the checks that fail. For Murphi just `fails`, since Rumur stops at the first.
    pub failing: Vec<String>,
}

/// Each begins with a line of the form `MARK title: states, failing, ...`.
pub fn constructs(file: &str, mark: &str) -> Vec<Construct> {
    let whole = super::read(&format!("tests/programs/{file}"));
    let construct = |part: &str| {
        let (heading, text) = part.split_once('\n').unwrap();
        let (title, facts) = heading.rsplit_once(": ").unwrap_or_else(|| panic!("no facts in `{heading}`"));
        let mut facts = facts.split(", ");
        let states = facts.next().unwrap().parse().ok();
        Construct { title: title.into(), text: text.into(), states, failing: facts.map(Into::into).collect() }
    };
    whole.split(mark).skip(1).map(construct).collect()
}

struct Dice(Rng);

impl Dice {
    fn pick(&mut self, options: &[&str]) -> String {
        options[self.0.usize(..options.len())].into()
    }

    fn several(
        &mut self,
        counts: std::ops::RangeInclusive<usize>,
        separator: &str,
        mut make: impl FnMut(&mut Self) -> String,
    ) -> String {
        (0..self.0.usize(counts)).map(|_| make(self)).join(separator)
    }
}

/// Where a Promela statement stands.
#[derive(Clone, Copy)]
struct Spot {
    depth: u32,
    in_loop: bool,
    in_atomic: bool,
}

impl Dice {
    fn number(&mut self) -> String {
        let simple = ["x", "y", "own", "0", "1", "2", "row[x % 2]", "len(queue)", "_pid"];
        match self.0.u8(..8) {
            0 => format!("({} {} {})", self.pick(&simple), self.pick(&["+", "*", "&", "|", "^"]), self.pick(&simple)),
            1 => format!("({} -> {} : {})", self.test(), self.pick(&simple), self.pick(&simple)),
            _ => self.pick(&simple),
        }
    }

    fn test(&mut self) -> String {
        match self.0.u8(..8) {
            0 => self.pick(&["queue?[1, _]", "queue??[_, 0]", "(_nr_pr > 2)"]),
            1 => format!("({} {} {})", self.test(), self.pick(&["&&", "||"]), self.test()),
            _ => format!(
                "({} {} {})",
                self.pick(&["x", "y", "own"]),
                self.pick(&["==", "!=", "!=", "<", "<=", ">="]),
                self.number()
            ),
        }
    }

    fn assignment(&mut self) -> String {
        format!("{} = ({} + {}) % 3", self.pick(&["x", "y", "own", "row[y % 2]"]), self.number(), self.0.u8(..3))
    }

    fn basic(&mut self) -> String {
        match self.0.u8(..20) {
            0..=2 => self.test(),
            3 | 4 => format!("queue{}{} % 3, {} % 2", self.pick(&["!", "!", "!!"]), self.number(), self.number()),
            5 | 6 => {
                format!("queue{}", self.pick(&["?own, _", "?x, y", "??1, y", "?<own, y>", "??eval(x), _", "?_, 0"]))
            }
            7 | 8 => format!("{}!{} % 3", self.pick(&["meeting", "link"]), self.number()),
            9 | 10 => format!("{}?{}", self.pick(&["meeting", "link"]), self.pick(&["own", "x", "1", "_"])),
            11 => format!("assert({} || {} || x < 2)", self.test(), self.test()),
            12 => self.pick(&["timeout", "link = meeting", "link = box", r#"printf("%d", x)"#]),
            13 => format!(
                "d_step {{ {}; if :: {} -> {} :: else fi; {} }}",
                self.test(),
                self.test(),
                self.assignment(),
                self.assignment()
            ),
            _ => self.assignment(),
        }
    }

    fn sequence(&mut self, spot: Spot) -> String {
        let first = if self.0.u8(..5) == 0 { self.stmt(spot, false) } else { self.basic() };
        let rest = self.several(0..=2, "", |this| format!("; {}", this.stmt(spot, true)));
        first + &rest + if spot.in_loop && self.0.u8(..4) == 0 { "; break" } else { "" }
    }

    /// Spin lets a location have only one `else`, and does not end a search of an atomic sequence that loops.
    fn stmt(&mut self, spot: Spot, may_have_else: bool) -> String {
        let inner = Spot { depth: spot.depth + 1, ..spot };
        let options = |this: &mut Self, spot| {
            let otherwise = (may_have_else && this.0.bool()).then(|| format!(" :: else -> {}", this.assignment()));
            this.several(1..=3, " ", |this| format!(":: {}", this.sequence(spot))) + &otherwise.unwrap_or_default()
        };
        match self.0.u8(..12) {
            _ if spot.depth >= 2 => self.basic(),
            0 | 1 => format!("if {} fi", options(self, inner)),
            2 if !spot.in_atomic => format!("do {} od", options(self, Spot { in_loop: true, ..inner })),
            3..=5 => format!(
                "atomic {{ {}; {} }}",
                self.basic(),
                self.sequence(Spot { in_atomic: true, depth: spot.depth + u32::from(spot.in_atomic), ..spot })
            ),
            6 if may_have_else => {
                let inner = Spot { in_loop: false, ..inner };
                format!("{{ {} }} unless {{ {}; {} }}", self.sequence(inner), self.basic(), self.assignment())
            }
            _ => self.basic(),
        }
    }

    fn process_body(&mut self) -> String {
        let spot = Spot { depth: 0, in_loop: true, in_atomic: false };
        let options = self.several(2..=3, "\n    ", |this| format!(":: {}", this.sequence(spot)));
        format!("{} do\n    {options}\n    od", self.pick(&["", "end:", "end:"]))
    }
}

/// Its runs have no run-time error.
pub fn promela(seed: u64) -> String {
    let mut dice = Dice(Rng::with_seed(seed));
    let (first, second, child) =
        (dice.process_body(), dice.process_body(), dice.sequence(Spot { depth: 1, in_loop: false, in_atomic: false }));
    let formula = dice.pick(&[
        "[] <> (x == 0)",
        "<> [] (y != 2)",
        "[] (x == 1 -> <> (y == 1 || x != 1))",
        "(x < 2) U (y > 0)",
        "<> (x + y > 0)",
    ]);
    let start = dice.pick(&["run child(box);", "atomic { run child(meeting); y = 1 };", "", ""]);
    format!(
        "byte x, y; bit row[2];
chan queue = [2] of {{ byte, bit }}; chan meeting = [0] of {{ byte }}; chan box = [1] of {{ byte }};
proctype child(chan link) {{ byte own = x; {child} }}
active proctype first() {{ byte own; chan link = meeting; {first} }}
active proctype second() {{ byte own = 1; chan link = box; {start} {second} }}
ltl asked {{ {formula} }}
"
    )
}

impl Dice {
    fn amount(&mut self) -> String {
        let simple = ["x", "y", "0", "1", "2", "cells[i].count", "cells[owner].count", "depth(y)"];
        match self.0.u8(..6) {
            0 => format!("({} {} {})", self.pick(&simple), self.pick(&["+", "*"]), self.pick(&simple)),
            1 => format!("({} ? {} : {})", self.condition(), self.pick(&simple), self.pick(&simple)),
            _ => self.pick(&simple),
        }
    }

    fn condition(&mut self) -> String {
        match self.0.u8(..10) {
            0 => self.pick(&[
                "owner = i",
                "cells[i] = cells[owner]",
                "isundefined(spare)",
                "(!isundefined(spare) & spare = i)",
                "is_idle(i)",
            ]),
            1 => format!(
                "{} j: node do cells[j].mode {} end",
                self.pick(&["forall", "exists"]),
                self.pick(&["= idle", "!= busy", "= cells[i].mode"])
            ),
            2 | 3 => format!("({} {} {})", self.condition(), self.pick(&["&", "|", "|", "->"]), self.condition()),
            4 => format!("cells[i].mode {} {}", self.pick(&["=", "!="]), self.pick(&["idle", "busy", "done"])),
            _ => format!("{} {} {}", self.amount(), self.pick(&["=", "!=", "!=", "<", "<="]), self.amount()),
        }
    }

    fn action(&mut self, depth: u32) -> String {
        let block = |this: &mut Self| this.several(1..=2, "; ", |this| this.action(depth + 1));
        match self.0.u8(if depth < 2 { 0 } else { 4 }..14) {
            0 | 1 => format!(
                "if {} then {} elsif {} then {} end",
                self.condition(),
                block(self),
                self.condition(),
                block(self)
            ),
            2 => format!("switch cells[owner].mode case idle: {} case done: else {} end", block(self), block(self)),
            3 => format!("alias mine: cells[owner] do {}; mine.count := {} % 3 end", block(self), self.amount()),
            4 => self.pick(&[
                "owner := i",
                "spare := owner",
                "undefine spare",
                "cells[owner] := cells[i]",
                "clear cells[i]",
            ]),
            5 => format!("bump({}, {} % 3)", self.pick(&["x", "cells[i].count"]), self.amount()),
            6 => format!("for j: node do if j != i then cells[j].mode := {} end end", self.pick(&["idle", "done"])),
            7 => self.pick(&[
                "while x > y do x := x - 1 end",
                "if x = 1 then return end",
                "assert x + y < 4 | owner = i",
            ]),
            8 | 9 => format!("cells[i].mode := {}", self.pick(&["idle", "busy", "done"])),
            _ => format!("{} := ({} + 1) % 3", self.pick(&["x", "y", "cells[i].count"]), self.amount()),
        }
    }
}

/// Its runs have no run-time error either, and it treats its nodes alike.
pub fn murphi(seed: u64) -> String {
    let mut dice = Dice(Rng::with_seed(seed));
    let rules = dice.several(3..=5, "\n", |this| {
        format!("    rule {} ==> {} end;", this.condition(), this.several(1..=3, "; ", |this| this.action(0)))
    });
    let invariant = format!("{} | {} | x < 2", dice.condition(), dice.condition());
    format!(
        "type node: scalarset({}); small: 0..2; cell: record mode: enum {{ idle, busy, done }}; count: small end;
var x, y: small; owner, spare: node; cells: array [node] of cell;
function is_idle(n: node): boolean; begin return cells[n].mode = idle end;
function depth(k: small): small; begin if k = 0 then return 1 else return depth(k - 1) % 2 + 1 end end;
procedure bump(var v: small; amount: small); begin v := (v + amount) % 3; y := amount end;
ruleset i: node do
    startstate x := 0; y := 0; owner := i; clear cells end;
{rules}
    invariant {invariant};
end;
",
        2 + seed % 2
    )
}

impl Dice {
    fn loose_basic(&mut self, process: usize) -> String {
        let (any, next, value) = (self.0.usize(..3), (process + 1) % 3, self.0.u8(..2));
        match self.0.u8(..24) {
            0..=3 => format!("own = (own + {}) % 3", value + 1),
            4..=6 => format!("line[{}]!{}", if value == 0 { any } else { next }, self.pick(&["own", "0", "1"])),
            7..=9 => format!("line[{process}]?{}", self.pick(&["own", "own", "_", "0", "<own>"])),
            10 => format!("line[{any}]{}", self.pick(&["?own", "??1", "!!own"])),
            11 => format!("{}(line[{any}])", self.pick(&["len", "empty", "nempty", "full", "nfull"])),
            12 | 13 => format!("(own {} {value})", self.pick(&["==", "!="])),
            14 | 15 => format!("shared[{}] = {}", self.pick(&["0", "1", "own % 2"]), self.pick(&["own", "1"])),
            16 => format!("(shared[{value}] {} own)", self.pick(&["==", "!="])),
            17 => format!("own = shared[{value}]"),
            18 => format!("meeting{}own", self.pick(&["!", "?"])),
            19 => self.pick(&["timeout", "p0@middle", "!p1@middle", "(_nr_pr < 4)", "(p0:own == 1)"]),
            _ => format!("own = {value}"),
        }
    }

    fn loose_stmt(&mut self, process: usize) -> String {
        let run = |this: &mut Self| this.several(1..=2, "; ", |this| this.loose_basic(process));
        match self.0.u8(..10) {
            0..=2 => format!("if :: {} :: {} fi", run(self), run(self)),
            3 | 4 => format!("if :: {} :: else -> {} fi", run(self), run(self)),
            5 => format!("atomic {{ {}; {} }}", run(self), run(self)),
            6 => format!("do :: {} :: {}; break od", run(self), run(self)),
            7 if self.0.bool() => format!("atomic {{ timeout -> {} }}", run(self)),
            _ => run(self),
        }
    }
}

/// Processes that share little, so that many of their steps are independent.
pub fn loosely_coupled(seed: u64) -> String {
    let mut dice = Dice(Rng::with_seed(seed));
    let process = |number: usize| {
        let [first, second] = [(); 2].map(|()| dice.several(1..=2, ";\n    ", |this| this.loose_stmt(number)));
        let (end, last) = (dice.pick(&["", "end: "]), dice.pick(&["skip", "goto again", "run late()"]));
        format!(
            "active proctype p{number}() {{ byte own;\nagain: skip; {first};\nmiddle: {end}skip; {second}; {last} }}\n"
        )
    };
    let processes = (0..3).map(process).join("");
    format!(
        "byte shared[2]; chan line[3] = [{}] of {{ byte }}; chan meeting = [0] of {{ byte }};
{processes}proctype late() {{ byte own; {} }}
ltl asked {{ [] ({}) }}
ltl lively {{ {} }}",
        1 + seed % 2,
        dice.loose_basic(0),
        dice.pick(&["true", "shared[0] + shared[1] != 3", "!(p0@middle && p1@middle)", "len(line[0]) < 2"]),
        dice.pick(&[
            "<> (shared[0] == 1)",
            "[] <> (shared[1] == 0)",
            "<> [] (len(line[1]) == 0)",
            "[] (p0@middle -> <> !p0@middle)",
            "(shared[0] == 0) U (p1@middle || shared[0] == 1)",
            "<> p2@middle -> <> (shared[0] == shared[1] && p2@middle)",
        ])
    )
}
