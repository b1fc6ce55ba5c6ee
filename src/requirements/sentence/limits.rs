//! Gives each quantity of a sentence its part: a limit, a percentile, a load, or nothing to do with performance.

use super::{detached, mention::Mention, other_quality, topic};
use crate::environment::{
    Aspect,
    limit::{Limit, tidy},
    words::Words,
};

/// The limits, the main one first, and the load under which they hold. `verb` is where the predicate begins.
pub fn stated(words: &Words, verb: usize) -> (Vec<Limit>, Option<Limit>) {
    let found = detached::completed_quantities(words, verb);
    let mentions: Vec<_> = (0..found.len()).map(|index| Mention::new(words, &found, index)).collect();
    let is_timed = !other_quality::has_other_deadline(words);
    let is_excluded = other_quality::is_other_quality(words);
    let mut shares = Vec::new();
    let mut limits: Vec<(usize, Limit)> = Vec::new();
    for (index, mention) in mentions.iter().enumerate().filter(|_| !is_excluded) {
        match mention.limit(is_timed) {
            Some(limit) => limits.push((index, limit)),
            None if mention.is_share_of_cases() => shares.push((index, mention.share())),
            None => {}
        }
    }
    attach_percentiles(&mut limits, &shares);
    // "If it takes longer than 5 s" and "for at least an hour" promise no speed.
    limits.retain(|(_, limit)| {
        limit.aspect != Aspect::Time || limit.bound.is_some_and(|bound| bound.comparator.is_upper())
    });
    let has_other = limits.iter().any(|(_, limit)| limit.aspect != Aspect::Capacity);
    let load = limits.iter().position(|(_, limit)| has_other && limit.is_load()).map(|at| limits.remove(at).1);
    // What comes before the verb, as in "At 500 requests a second, ...", is seldom the point.
    let is_aside =
        |index: usize, limit: &Limit| (limit.aspect == Aspect::Capacity && has_other, found[index].at.start < verb);
    limits.sort_by_key(|(index, limit)| is_aside(*index, limit));
    let mut limits: Vec<_> = limits.into_iter().map(|(_, limit)| limit).collect();
    let premise = |load: Limit| load.bound.map(|bound| Limit::users(bound.value));
    // "With 200 users, search shall be fast" is about speed, though only the users have a number.
    if let ([only], [first, ..]) = (&limits[..], &found[..])
        && only.is_load()
        && first.at.end < verb
        && let Some(metric) = topic::unquantified(words).filter(|limit| !limit.aspect.is_constraint())
    {
        return (vec![metric], limits.pop().and_then(premise));
    }
    (limits, load.and_then(premise))
}

/// Shares come either before their times ("95% within 2 s and 99% within 5 s") or after them.
fn attach_percentiles(limits: &mut [(usize, Limit)], shares: &[(usize, f64)]) {
    let mut times: Vec<_> = limits.iter_mut().filter(|(_, limit)| limit.aspect == Aspect::Time).collect();
    for &(at, share) in shares.iter().filter(|(_, share)| *share > 0.0 && *share <= 100.0) {
        let free = times.iter_mut().filter(|(_, limit)| limit.percentile.is_none() && !limit.mean);
        let Some((_, limit)) = free.min_by_key(|(index, _)| index.abs_diff(at)) else { return };
        limit.percentile = Some(share).filter(|share| *share >= 1.0);
        // "At most 5% may take longer than 2 s."
        if let Some(bound) = limit.bound.as_mut().filter(|bound| share < 50.0 && !bound.comparator.is_upper()) {
            bound.comparator = bound.comparator.negated();
            limit.percentile = Some(tidy(100.0 - share));
        }
    }
}
