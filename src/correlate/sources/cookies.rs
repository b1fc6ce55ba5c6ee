//! Values that a page's script reads from a cookie.

use itertools::Itertools;

use crate::{
    correlate::{
        Correlator,
        shapes::{is_distinctive, stems},
        sinks::{Sink, Site},
    },
    value::{Generator, Text, Transform},
};

impl Correlator<'_> {
    pub(in crate::correlate) fn cookie(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        self.cookie_where(values, sink, |_| true)
    }

    /// A script that echoes a cookie tends to name the header after it.
    pub(in crate::correlate) fn cookie_named_like(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let key = stems(&sink.key).into_iter().filter(|word| word.len() > 2).collect_vec();
        self.cookie_where(values, sink, |name| {
            sink.site == Site::Header && key.iter().any(|word| name.to_lowercase().contains(word))
        })
    }

    fn cookie_where(&mut self, values: &[String], sink: &Sink, accept: impl Fn(&str) -> bool) -> Option<Text> {
        let samples = &self.traffic[sink.at].samples;
        let mut names = samples[0]
            .exchange
            .headers
            .cookies()
            .map(|(name, _)| name)
            .filter(|name| accept(name) && is_distinctive(&values[0]));
        let (name, cookies, transforms) = names.find_map(|name| {
            let sent = samples
                .iter()
                .map(|sample| Some(sample.exchange.headers.cookies().find(|(other, _)| *other == name)?.1.to_owned()));
            let cookies: Vec<_> = sent.collect::<Option<_>>()?;
            // What a script put into a cookie has its source elsewhere.
            if !self.jar.was_set_by_app(name, &cookies) {
                return None;
            }
            // Frameworks percent-encode their cookies, also where these samples do not show it.
            let decoded: Vec<_> =
                cookies.iter().map(|cookie| Transform::UrlDecode.apply(cookie, None)).collect::<Option<_>>()?;
            let first_way = |texts: &[String]| Some(self.ways_within(texts, values).into_iter().next()?.0);
            let after_decoding = first_way(&decoded).map(|way| [vec![Transform::UrlDecode], way].concat());
            let transforms = after_decoding.or_else(|| first_way(&cookies))?;
            Some((name, cookies, transforms))
        })?;
        let jar = self.generated(Generator::Cookie(name.to_owned()), &cookies, sink);
        Some(Text::value(jar.sources().first().copied()?.clone(), transforms))
    }
}
