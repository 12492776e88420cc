//! Reads and prints models by the tables of a rule file.

use super::Algebra;
use super::grammar::{Production, Symbol};
use super::lexicon::Lexicon;
use super::parser::{Input, Parser};
use crate::algebra::{Lexeme, Parsed, Power, Printer, SortId, Term, tree};
use crate::source::{Diagnostic, FileId, Span, parsing};

struct Tokens<'t> {
    tokens: &'t [(Lexeme<'t>, Span)],
    lexicon: &'t Lexicon,
    dialect: usize,
    end: Span,
}

impl Tokens<'_> {
    fn at(&self, position: usize) -> Option<Lexeme<'_>> {
        self.tokens.get(position).map(|(lexeme, _)| *lexeme)
    }
}

impl Input for Tokens<'_> {
    const IS_RULE: bool = false;

    fn span(&self, position: usize) -> Span {
        self.tokens.get(position).map_or(self.end, |(_, span)| *span)
    }

    fn symbol(&self, text: &str, position: usize) -> Option<usize> {
        matches!(self.at(position)?, Lexeme::Symbol(symbol, _) if symbol == text).then_some(position + 1)
    }

    fn word(&self, sort: SortId, position: usize) -> Option<&str> {
        self.at(position)?.word(sort, &self.lexicon.unreserved)
    }

    fn number(&self, position: usize) -> Option<&str> {
        self.at(position)?.number()
    }

    fn allows(&self, production: &Production) -> bool {
        production.is_in(self.dialect)
    }
}

impl Algebra {
    pub(super) fn parse_text(
        &self,
        text: &str,
        file: FileId,
        dialect: usize,
        sort: Option<SortId>,
    ) -> Result<Parsed, Diagnostic> {
        let lexicon = &self.lexicons[dialect];
        let lexed = lexicon.scan(text, file);
        let tokens = Tokens { tokens: &lexed.tokens, lexicon, dialect, end: lexed.end(file) };
        let (mut parser, mut trees, mut position) = (Parser::new(&self.grammar, tokens), Vec::new(), 0);
        while (sort.is_none() || trees.is_empty())
            && let Some((tree, end)) = parser.term(sort.unwrap_or(self.item), position, 0)
        {
            trees.push(tree);
            position = end;
            parser.forget();
        }
        if let Some(span) = parser.too_deep {
            return Err(tree::too_deep(span));
        }
        if position == lexed.tokens.len() && (sort.is_none() || !trees.is_empty()) {
            return Ok(Parsed { trees, asides: lexed.asides });
        }
        let (found, span) =
            (parser.input.at(parser.furthest.max(position)), parser.input.span(parser.furthest.max(position)));
        let expected = parser.expectations(|symbol| self.signature.dialects[dialect].spell(symbol).into());
        Err(found.and_then(|found| found.complaint(span)).unwrap_or_else(|| parsing::unexpected(found, expected, span)))
    }

    pub(super) fn print_term(&self, term: Term, needed: Power, out: &mut Printer) {
        let Some(production) = out.terms.operator(term).map(|id| &self.grammar[id]) else { return };
        let ((own, left, right), mut fields) = (production.powers(), out.terms.fields(term));
        out.operator(own, needed, |out| {
            if let Some(operand) = production.has_left_operand().then(|| fields.split_off_first()).flatten() {
                out.term(*operand, left);
            }
            print_symbols(production.middle(), &mut fields, out);
            fields.iter().for_each(|operand| out.term(*operand, right));
        });
    }
}

fn print_symbols(symbols: &[Symbol], fields: &mut &[Term], out: &mut Printer) {
    for symbol in symbols {
        let count = Symbol::fields(std::slice::from_ref(symbol)).len();
        let mut own = fields.split_off(..count).unwrap_or_default();
        match symbol {
            Symbol::Literal(text) => out.symbol(text),
            Symbol::Field(_) | Symbol::Callee(_) | Symbol::Variable(_) => out.term(own[0], 0),
            Symbol::Collection(collection) => match &collection.element[..] {
                [_, Symbol::Literal(arrow), _] => out.entries(own[0], arrow, collection.backwards),
                _ => out.elements(own[0], collection.separator.as_deref()),
            },
            Symbol::Optional(inner) if own.iter().any(|field| out.has_any(*field)) => {
                print_symbols(inner, &mut own, out)
            }
            Symbol::Optional(_) => {}
        }
    }
}
