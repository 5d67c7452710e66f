//! A `//=` line. `main.rs` gives its syntax.

use serde_json::Value;

const VERDICTS: &[&str] = &["proved", "failed", "incomplete", "vacuous", "error", "no-alarm"];

enum Demand<'a> {
    Verdict(&'a str),
    /// A verdict with a question mark, in an optimized build.
    VerdictOrNoAlarm(&'a str),
    /// An entry of this kind in this list of the report.
    Kind(&'static str, &'a str),
    Text(&'a str),
    NotAssumed(&'a str),
    AtMost(&'a str, f64),
    AtLeast(&'a str, f64),
    Variable(&'a str, &'a str),
}

pub struct Expectation<'a>(Vec<Demand<'a>>);

impl<'a> Expectation<'a> {
    pub fn parse(line: &'a str) -> Result<Self, String> {
        let mut demands = Vec::new();
        let mut rest = line.trim();
        while !rest.is_empty() && !rest.starts_with("at ") {
            let (demand, after) = if let Some(quoted) = rest.strip_prefix('"') {
                let (text, after) = quoted.split_once('"').ok_or("a quote is not closed")?;
                (Demand::Text(text), after)
            } else if let Some(quoted) = rest.strip_prefix("!\"") {
                let (text, after) = quoted.split_once('"').ok_or("a quote is not closed")?;
                (Demand::NotAssumed(text), after)
            } else {
                let (word, after) = rest.split_once(' ').unwrap_or((rest, ""));
                (Demand::parse(word).ok_or(format!("`{word}` means nothing after `//=`"))?, after)
            };
            demands.push(demand);
            rest = after.trim_start();
        }
        match demands.first() {
            Some(Demand::Verdict(_) | Demand::VerdictOrNoAlarm(_)) => Ok(Self(demands)),
            _ => Err(format!("`//=` must be followed by one of {VERDICTS:?}")),
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|demand| match *demand {
            Demand::Variable(name, value) => Some((name, value)),
            _ => None,
        })
    }

    pub fn check(&self, report: &Value) -> Result<(), String> {
        let expects_divergence =
            self.0.iter().any(|demand| matches!(demand, Demand::Kind(_, "divergence")));
        if has_kind(&report["reasons"], "divergence") && !expects_divergence {
            return Err("the engine and the processor disagreed".into());
        }
        let is_quiet = Demand::Verdict("no-alarm").check(report).is_ok();
        if is_quiet && matches!(self.0[0], Demand::VerdictOrNoAlarm(_)) {
            return Ok(());
        }
        self.0.iter().try_for_each(|demand| demand.check(report))
    }
}

impl<'a> Demand<'a> {
    fn parse(word: &'a str) -> Option<Self> {
        let number = |text: &str| text.replace('_', "").parse().ok();
        let Some((name, value)) = word.split_once('=') else {
            let verdict = word.trim_end_matches('?');
            let is_lenient = super::OPTIMIZED && verdict != word;
            let demand = if is_lenient { Self::VerdictOrNoAlarm } else { Self::Verdict };
            return VERDICTS.contains(&verdict).then(|| demand(verdict));
        };
        Some(match name {
            "kind" => Self::Kind("failures", value),
            "reason" => Self::Kind("reasons", value),
            _ if name.starts_with("SYMX_") => Self::Variable(name, value),
            _ => match name.strip_suffix('<') {
                Some(counter) => Self::AtMost(counter, number(value)?),
                None => Self::AtLeast(name.strip_suffix('>')?, number(value)?),
            },
        })
    }

    fn check(&self, report: &Value) -> Result<(), String> {
        let verdict = report["verdict"].as_str().unwrap_or_default();
        let count =
            |name: &str| report["stats"][name].as_f64().ok_or(format!("no counter `{name}`"));
        let problem = match *self {
            Self::Verdict("no-alarm") if matches!(verdict, "proved" | "incomplete") => {
                return Ok(());
            }
            Self::Verdict(expected) | Self::VerdictOrNoAlarm(expected) if expected != verdict => {
                format!("{verdict}, not {expected}")
            }
            Self::Kind(list, kind) if !has_kind(&report[list], kind) => {
                format!("no `{kind}` among the {list}: {}", report[list])
            }
            Self::Text(text) => {
                let parts =
                    ["failures", "reasons", "assumptions", "bounds", "notes", "unchecked", "error"];
                if parts.iter().any(|&part| mentions(&report[part], text)) {
                    return Ok(());
                }
                format!("nothing says {text:?}")
            }
            Self::NotAssumed(text)
                if ["assumptions", "notes", "unchecked", "failures"]
                    .iter()
                    .any(|&it| mentions(&report[it], text)) =>
            {
                format!("an assumption, a note or a failure says {text:?}")
            }
            Self::AtMost(name, most) if count(name)? > most => format!("{} {name}", count(name)?),
            Self::AtLeast(name, least) if count(name)? < least => {
                format!("{} {name}", count(name)?)
            }
            _ => return Ok(()),
        };
        Err(problem)
    }
}

fn has_kind(list: &Value, kind: &str) -> bool {
    list.as_array().is_some_and(|list| list.iter().any(|entry| entry["kind"] == kind))
}

fn mentions(value: &Value, text: &str) -> bool {
    match value {
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| mentions(item, text)),
        Value::Object(fields) => fields.values().any(|field| mentions(field, text)),
        _ => false,
    }
}
