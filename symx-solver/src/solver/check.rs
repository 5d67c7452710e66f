//! Answers a query from the sets of values that a path keeps, or else cuts out the problem to solve.

use super::cases::is_tall;
use super::{Answer, Effort, Solver};
use crate::expr::{Memo, Term, Terms, Var};
use crate::methods::{Progress, decided};
use crate::path::restriction::Restriction;
use crate::path::slice::Slice;
use crate::path::{Effect, Path};
use crate::problem::Verdict;
use crate::tuning::{BYTES_PER_SPELLED_BYTE, CACHE_WORDS, LONG_TEXT};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What is known about the slices met so far: the verdict, or what has been tried.
#[derive(Default)]
pub struct Cache {
    entries: FxHashMap<Vec<u64>, Result<Verdict, Progress>>,
    words: usize,
}

/// What a query narrowed.
#[derive(Default)]
pub(super) struct Touched {
    pub vars: SmallVec<[Var; 4]>,
    pub relations: SmallVec<[Term; 2]>,
    /// The first variable of each stretch of text that was turned into relations.
    pub spelled: Vec<Var>,
}

impl Solver {
    /// Whether some input takes the path and makes `condition` true.
    pub fn check(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        condition: Term,
        effort: Effort,
    ) -> Answer {
        self.stats.queries += 1;
        let z3_queries = self.stats.z3_queries;
        let mark = self.notes_mark();
        let condition = match effort {
            Effort::Cheap => condition,
            _ => self.with_fixed_values(terms, path, condition),
        };
        let answer = self.decide(terms, path, condition, effort);
        if !matches!(answer, Answer::Unsat) {
            self.drop_notes(mark);
        }
        self.stats.z3_queries = self.stats.z3_queries.min(z3_queries + 1);
        answer
    }

    /// The condition with a number for each variable that has only one value left, and with one
    /// variable for two that are equal. Two long computations that differ only by those become one term.
    fn with_fixed_values(&mut self, terms: &mut Terms, path: &Path, condition: Term) -> Term {
        let mut memo = Memo::default();
        let vars = terms.vars(condition);
        for &var in &vars {
            if let Some(value) = path.fixed(terms, var) {
                let variable = terms.var_term(var);
                self.note_subject(terms, path, variable);
                memo.insert(variable, terms.constant(terms.width(variable), value));
            }
        }
        let mut equations = Vec::new();
        path.relations.for_each(|it| {
            if let (Some(pair), Some(1)) = (terms.as_equal_variables(it.term), it.values.single())
                && pair.iter().all(|&it| vars.binary_search(&super::variable(terms, it)).is_ok())
            {
                equations.push((it.term, pair));
            }
        });
        for (equation, [later, earlier]) in equations {
            self.note_subject(terms, path, equation);
            let earlier = memo.get(&earlier).copied().unwrap_or(earlier);
            memo.entry(later).or_insert(earlier);
        }
        if memo.is_empty() {
            return condition;
        }
        terms.rewrite(condition, &mut memo, &mut |_, _| None)
    }

    /// [`Self::check`], for the solver's own questions, which are not counted.
    pub(super) fn decide(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        condition: Term,
        effort: Effort,
    ) -> Answer {
        let answer = self.answer(terms, path, condition, effort);
        if self.audited {
            self.audit(terms, path, condition, &answer);
        }
        answer
    }

    fn answer(
        &mut self,
        terms: &mut Terms,
        original: &Path,
        condition: Term,
        effort: Effort,
    ) -> Answer {
        let mut path = original.clone();
        let mut touched = Touched::default();
        if !self.narrow(terms, &mut path, condition, &mut touched) {
            tracing::trace!(by = "value sets", sat = false, "decided");
            self.note_conflict(terms, original, condition);
            return Answer::Unsat;
        }
        if touched
            .relations
            .iter()
            .all(|&term| path.domain(terms, term).contains(path.value(terms, term)))
            && touched.vars.iter().all(|&var| path.allows(terms, var))
        {
            tracing::trace!(by = "the path's model", sat = true, "decided");
            return Answer::Sat(path.model);
        }

        let quick = match (&touched.vars[..], &touched.relations[..]) {
            ([], &[only]) => self.by_comparing(terms, (original, &path), only),
            (&[only], []) => self.by_a_neighbour(terms, (original, &path), only),
            _ => None,
        };
        if let Some(answer) = quick {
            return answer;
        }

        // Texts are left out at first. Where the solution cannot be fitted to one, that is then spelled out.
        loop {
            let mut model = path.model.clone();
            let mut solved = Vec::new();
            if !touched.relations.is_empty() || touched.vars.iter().any(|&var| path.may_relate(var))
            {
                let slice = Slice::around(terms, &path, &touched.relations, &touched.vars);
                if !slice.relations.is_empty() {
                    match self.solve(terms, &path, &slice, effort, true) {
                        Some(Verdict::Sat(values)) => {
                            model.set_all(slice.vars.iter().copied().zip(values))
                        }
                        Some(Verdict::Unsat) => {
                            self.note_slice(terms, original, &slice);
                            self.note_touched(terms, original, &touched);
                            return Answer::Unsat;
                        }
                        None => {
                            tracing::debug!(?effort, inputs = slice.vars.len(), "undecided");
                            return Answer::Unknown;
                        }
                    }
                    solved = slice.vars;
                }
            }
            let unsolved = touched.vars.iter().filter(|var| solved.binary_search(var).is_err());
            path.settle(terms, unsolved.copied(), &mut model);
            let frozen = |var| path.may_relate(var);
            let Some(text) = path
                .texts
                .iter()
                .find(|text| !text.holds(&model) && !text.repair(&mut model, frozen))
                .cloned()
            else {
                if solved.is_empty() {
                    tracing::trace!(by = "value sets", sat = true, "decided");
                }
                return Answer::Sat(model);
            };
            let whole =
                original.texts.iter().find(|it| it.vars[0] == text.vars[0]).unwrap_or(&text);
            let mut stretches = whole.stretches(solved.into_iter().chain(touched.vars.clone()));
            stretches.retain(|stretch| !touched.spelled.contains(&text.vars[stretch.start]));
            if stretches.is_empty() {
                return Answer::Unknown;
            }
            touched.spelled.extend(stretches.iter().map(|stretch| text.vars[stretch.start]));
            for at in stretches.into_iter().flatten() {
                touched.vars.push(text.vars[at]);
                if at >= LONG_TEXT && self.limits.is_over_limit(at * BYTES_PER_SPELLED_BYTE) {
                    return Answer::Unknown;
                }
                for clause in text.clauses_at(terms, at) {
                    if !self.narrow(terms, &mut path, clause, &mut touched) {
                        self.note_all(original);
                        return Answer::Unsat;
                    }
                }
            }
        }
    }

    /// False if the path plainly rules the condition out.
    pub(super) fn narrow(
        &mut self,
        terms: &Terms,
        path: &mut Path,
        condition: Term,
        touched: &mut Touched,
    ) -> bool {
        for restriction in self.restrictions(terms, condition) {
            if let Restriction::Term(term, values) = &restriction
                && self.guarded.excludes(terms, &mut self.byte_tables, *term, values)
            {
                return false;
            }
            match (path.restrict(terms, &restriction), restriction) {
                (Effect::Contradiction, _) => return false,
                (Effect::None, _) => {}
                (_, Restriction::Byte(var, _)) => touched.vars.push(var),
                (_, Restriction::Term(term, _)) => match terms.as_var(term) {
                    Some(var) => touched.vars.push(var),
                    None => touched.relations.push(term),
                },
            }
        }
        true
    }

    /// With `has_merges`, the slice may be taken apart into cases.
    pub(super) fn solve(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        slice: &Slice,
        effort: Effort,
        has_merges: bool,
    ) -> Option<Verdict> {
        let key = slice.key(terms, path);
        let mut progress = match self.cache.entries.get(&key) {
            Some(Ok(verdict)) => return Some(decided("cache", verdict.clone())),
            Some(Err(progress)) if self.chain.has_spent(*progress, effort) => return None,
            Some(&Err(progress)) => progress,
            None => Progress::default(),
        };
        let may_instantiate =
            has_merges && effort != Effort::Cheap && progress.has_had_cheap_stage();
        let instances = may_instantiate.then(|| self.by_instances(terms, (path, slice), effort));
        let verdict = if let Some(Some(verdict)) = instances.flatten() {
            Some(verdict)
        } else if has_merges && is_tall(terms, slice) {
            self.run_chain_with_cases(terms, path, slice, effort, &mut progress)
        } else {
            self.run_chain(terms, path, slice, effort, &mut progress)
        };
        self.cache.words += key.len() + slice.vars.len();
        if self.cache.words > CACHE_WORDS {
            self.cache = Cache::default();
        }
        self.cache.entries.insert(key, verdict.clone().ok_or(progress));
        verdict
    }
}
