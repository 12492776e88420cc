//! A formula as the rules of a game. A position is a state of the model and a square of the board.

use std::collections::BTreeSet;

use crate::check::plan::{Plan, Test};
use crate::check::runs::Steps;
use crate::ir::Formula;
use crate::search::Edge;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Player {
    /// Wins an endless play if the highest priority that recurs is even.
    Prover,
    Refuter,
}

impl Player {
    pub fn opponent(self) -> Self {
        Self::prover_if(self == Self::Refuter)
    }

    pub fn prover_if(condition: bool) -> Self {
        if condition { Self::Prover } else { Self::Refuter }
    }

    pub fn of_priority(priority: u32) -> Self {
        Self::prover_if(priority.is_multiple_of(2))
    }
}

pub enum Rule {
    /// The prover wins if the test has the square's value.
    Test(Test),
    /// The player picks one of the next squares.
    Choice(Player),
    /// The player picks a step, and loses if there is none. With no set, any edge will do, so a dead end repeats.
    Step(Player, Option<Steps>),
    Fixpoint {
        priority: u32,
    },
}

/// On it, the prover claims that a formula has a value.
pub struct Square<'f> {
    pub rule: Rule,
    pub next: Vec<usize>,
    pub formula: &'f Formula,
    pub value: bool,
}

impl Square<'_> {
    pub fn owner(&self) -> Option<Player> {
        if let Rule::Choice(owner) | Rule::Step(owner, _) = self.rule { Some(owner) } else { None }
    }

    #[inline]
    pub fn allows(&self, edge: &Edge) -> bool {
        matches!(&self.rule, Rule::Step(_, steps) if steps.as_ref().is_none_or(|steps| steps.has(edge)))
    }
}

/// Play starts on square 0. A square's parts come after it.
pub struct Board<'f> {
    pub squares: Vec<Square<'f>>,
}

struct Builder<'f, 'p> {
    plan: &'p Plan,
    squares: Vec<Square<'f>>,
    /// The enclosing fixpoints.
    variables: Vec<(&'f str, usize)>,
    /// For each square, the enclosing fixpoints that play can return to from it.
    free: Vec<BTreeSet<usize>>,
}

impl<'f> Board<'f> {
    /// Whether a formula is in the mu-calculus, once each CTL operator is read as its fixpoint.
    pub fn can_play(formula: &Formula) -> bool {
        formula.is_about_a_state() && !formula.contains(&|part| part.is_quantified() && part.as_ctl().is_none())
    }

    pub fn new(formula: &'f Formula, plan: &Plan) -> Self {
        let mut builder = Builder { plan, squares: Vec::new(), variables: Vec::new(), free: Vec::new() };
        builder.add(formula, true);
        Self { squares: builder.squares }
    }
}

impl<'f> Builder<'f, '_> {
    fn square(
        &mut self,
        rule: Rule,
        (formula, value): (&'f Formula, bool),
        next: impl FnOnce(&mut Self, usize) -> Vec<usize>,
    ) -> usize {
        let id = self.squares.len();
        self.squares.push(Square { rule, next: Vec::new(), formula, value });
        self.free.push(BTreeSet::new());
        let next = next(self, id);
        let free = next.iter().flat_map(|own| if *own <= id { [*own].into() } else { self.free[*own].clone() });
        self.free[id] = free.filter(|own| *own != id).collect();
        self.squares[id].next = next;
        id
    }

    /// A fixpoint outranks only those inside it that lead back to it, so alternation alone raises priorities.
    fn fixpoint(
        &mut self,
        is_least: bool,
        claim: (&'f Formula, bool),
        body: impl FnOnce(&mut Self, usize) -> usize,
    ) -> usize {
        let id = self.square(Rule::Fixpoint { priority: 0 }, claim, |this, id| vec![body(this, id)]);
        let inner = self.squares.iter().zip(&self.free).skip(id).filter_map(|(square, free)| match square.rule {
            Rule::Fixpoint { priority } if free.contains(&id) => Some(priority),
            _ => None,
        });
        let least = inner.max().unwrap_or(0);
        self.squares[id].rule = Rule::Fixpoint { priority: least + (least + u32::from(is_least)) % 2 };
        id
    }

    fn add(&mut self, formula: &'f Formula, value: bool) -> usize {
        // The prover chooses where one alternative is enough for the claim.
        let (claim, chooser) = ((formula, value), |is_existential: bool| Player::prover_if(is_existential == value));
        match formula {
            Formula::Atom(atom) => self.square(Rule::Test(self.plan.test(&atom.condition)), claim, |_, _| Vec::new()),
            Formula::Not(operand) => self.add(operand, !value),
            Formula::Written(_, inner) => {
                let (first, id) = (self.squares.len(), self.add(inner, value));
                if id == first && self.squares[id].value == value {
                    self.squares[id].formula = formula;
                }
                id
            }
            Formula::And(operands) | Formula::Or(operands) => {
                let rule = Rule::Choice(chooser(matches!(formula, Formula::Or(_))));
                self.square(rule, claim, |this, _| operands.iter().map(|own| this.add(own, value)).collect())
            }
            Formula::Implies(premise, conclusion) => self.square(Rule::Choice(chooser(true)), claim, |this, _| {
                vec![this.add(premise, !value), this.add(conclusion, value)]
            }),
            Formula::AfterSome(actions, body) | Formula::AfterEvery(actions, body) => {
                let rule =
                    Rule::Step(chooser(matches!(formula, Formula::AfterSome(..))), Some(Steps::of(&actions.steps)));
                self.square(rule, claim, |this, _| vec![this.add(body, value)])
            }
            Formula::Least(name, body) | Formula::Greatest(name, body) => {
                self.fixpoint(matches!(formula, Formula::Least(..)) == value, claim, |this, id| {
                    this.variables.push((name, id));
                    let body = this.add(body, value);
                    this.variables.pop();
                    body
                })
            }
            Formula::Recurse(name) => {
                self.variables.iter().rfind(|(own, _)| own == name).expect("a formula is closed").1
            }
            _ => self.add_ctl(formula, value),
        }
    }

    fn add_ctl(&mut self, formula: &'f Formula, claimed: bool) -> usize {
        let (is_existential, path, is_negated) = formula.as_ctl().expect("the formula can be played");
        let (claim, value) = ((formula, claimed), claimed != is_negated);
        let chooser = |is_existential: bool| Player::prover_if(is_existential == value);
        let step = |this: &mut Self, next: &dyn Fn(&mut Self) -> usize| {
            this.square(Rule::Step(chooser(is_existential), None), claim, |this, _| vec![next(this)])
        };
        let now_or_later = |this: &mut Self, is_either: bool, now: &'f Formula, later: &dyn Fn(&mut Self) -> usize| {
            this.square(Rule::Choice(chooser(is_either)), claim, |this, _| vec![this.add(now, value), later(this)])
        };
        if let Formula::Next(operand) = path {
            return step(self, &|this| this.add(operand, value));
        }
        self.fixpoint(matches!(path, Formula::Always(_)) != value, claim, |this, id| {
            let again = |this: &mut Self| step(this, &|_| id);
            match path {
                Formula::Until(before, goal) => {
                    now_or_later(this, true, goal, &|this| now_or_later(this, false, before, &again))
                }
                _ => now_or_later(this, matches!(path, Formula::Eventually(_)), path.children()[0], &again),
            }
        })
    }
}
