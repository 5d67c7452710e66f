//! `SystemTime`.

use super::{Notes, Ranged, Scope, Source};
use crate::literal::{Literal, Misfit};
use crate::saved::trail::{self, Drawn};
use crate::{Symbolic, hooks};
use std::ops::Bound::{Excluded, Included};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The moments that lie some span after the start of 1970, or perhaps before it.
struct Moments<S> {
    after: S,
    before: Option<S>,
}

/// The moments that lie one of `spans` after the start of 1970.
pub(crate) fn since_epoch(spans: impl Source<Value = Duration>) -> impl Source<Value = SystemTime> {
    Moments { after: spans, before: None }
}

impl<S: Source<Value = Duration>> Moments<S> {
    /// The spans to draw from, if they lie before 1970.
    fn choose_before(&self) -> Option<&S> {
        self.before.as_ref().filter(|_| hooks::choice(2) == 1)
    }
}

impl<S: Source<Value = Duration>> Source for Moments<S> {
    type Value = SystemTime;

    fn draw(&self, scope: &Scope) -> SystemTime {
        match self.choose_before() {
            Some(before) => UNIX_EPOCH - before.draw(scope),
            None => UNIX_EPOCH + self.after.draw(scope),
        }
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        let before = self.choose_before();
        let span = Box::new(before.unwrap_or(&self.after).sketch(scope));
        Literal::Moment { is_before: before.is_some(), span }
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<SystemTime, Misfit> {
        let misfit = || Misfit::expected("`UNIX_EPOCH` plus or minus a `Duration`", literal);
        let zero = Literal::Path("Duration::ZERO".into());
        let (is_before, span) = match literal.core() {
            Literal::Moment { is_before, span } => (*is_before, &**span),
            Literal::Path(path) if path.ends_with("UNIX_EPOCH") => (false, &zero),
            _ => return Err(misfit()),
        };
        self.before.iter().for_each(|_| trail::note(|| Drawn::Choice(is_before.into())));
        let moment = match &self.before {
            Some(before) if is_before => UNIX_EPOCH.checked_sub(before.build(span, scope)?),
            None if is_before => None,
            _ => UNIX_EPOCH.checked_add(self.after.build(span, scope)?),
        };
        moment.ok_or_else(misfit)
    }

    /// The spans reach as far as the type does.
    fn explain(&self, _: &str, _: &Scope, _: &mut Notes) {}
}

impl Symbolic for SystemTime {
    fn source() -> impl Source<Value = Self> {
        // Its seconds are an `i64`.
        let end = Duration::from_secs(1 << 63);
        Moments {
            after: Duration::within((Included(Duration::ZERO), Excluded(end))),
            before: Some(Duration::within((Excluded(Duration::ZERO), Included(end)))),
        }
    }
}
