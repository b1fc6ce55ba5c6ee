//! JSON, leaf by leaf, keeping the recorded bytes between them.

use itertools::Itertools;

use super::{Sink, Site, codec::Codec};
use crate::{
    correlate::{Correlator, shapes::may_hold_a_value},
    value::{
        Source, Text,
        json::{Kind, Node},
    },
};

impl Correlator<'_> {
    pub(super) fn json(&mut self, sources: &[String], sink: &Sink) -> Option<Text> {
        let roots: Vec<_> = sources.iter().map(|source| Node::parse(source)).collect::<Option<_>>()?;
        let (source, span) = (&sources[0], &roots[0].span);
        let inner = self.json_node(
            sources,
            &roots.iter().collect_vec(),
            &Sink {
                key: sink.key.clone(),
                echo: self.echoed_object(&roots, sink),
                ..sink.inner(Site::Body, "json", "$")
            },
        );
        Some([Text::literal(&source[..span.start]), inner, Text::literal(&source[span.end..])].into_iter().collect())
    }

    fn json_node(&mut self, sources: &[String], nodes: &[&Node], sink: &Sink) -> Text {
        let raws =
            || nodes.iter().zip(sources).map(|(node, source)| source[node.span.clone()].to_owned()).collect_vec();
        match nodes[0].kind {
            _ if !nodes.iter().map(|node| std::mem::discriminant(&node.kind)).all_equal() => {
                Source::Unexplained(sink.place.clone()).into()
            }
            Kind::Null => Text::literal("null"),
            Kind::Bare(_) => self.explain(&raws(), sink),
            Kind::String(_) => {
                let inside =
                    self.explain_encoded(&Self::each(&raws(), |raw| &raw[1..raw.len() - 1]), Codec::Json, sink);
                [Text::literal("\""), inside, Text::literal("\"")].into_iter().collect()
            }
            Kind::Array(_) | Kind::Object(_) => self.json_container(sources, nodes, sink),
        }
    }

    fn json_container(&mut self, sources: &[String], nodes: &[&Node], sink: &Sink) -> Text {
        let children = nodes.iter().map(|node| children(node)).collect_vec();
        let lists = children.iter().zip(sources).map(|(children, source)| {
            children
                .iter()
                .map(|(key, value)| {
                    (key.and_then(Node::scalar).unwrap_or_default(), source[value.span.clone()].as_bytes())
                })
                .collect()
        });
        let paired = self.pair_up(&lists.collect_vec(), sink);
        let (source, span, own) = (&sources[0], &nodes[0].span, &children[0]);
        let start_of = |index: usize| own[index].0.unwrap_or(own[index].1).span.start;
        let Some((_, last)) = own.last() else { return Text::literal(&source[span.clone()]) };
        let mut text = Text::literal(&source[span.start..start_of(0)]);
        for (position, indexes) in paired.iter().enumerate() {
            let index = indexes[0];
            let (keys, values): (Vec<_>, Vec<_>) =
                children.iter().zip(indexes).map(|(children, &index)| children[index]).unzip();
            if position > 0 {
                text.push_str(&source[own[index - 1].1.span.end..start_of(index)]);
            }
            let mut inner = Sink { place: format!("{}[{index}]", sink.place), echo: None, ..sink.clone() };
            let mut copied_from = start_of(index);
            if let Some(keys) = keys.into_iter().collect::<Option<Vec<_>>>() {
                let name = keys.iter().map(|key| key.scalar()).all_equal_value().ok().flatten();
                inner = Sink {
                    place: format!("{}.{}", sink.place, name.unwrap_or("*")),
                    key: name.unwrap_or(&sink.key).to_owned(),
                    echo: sink.echo.as_ref().zip(name).and_then(|(echo, name)| echo.member(name)),
                    ..inner
                };
                if name.is_none_or(may_hold_a_value) {
                    text.append(self.json_node(
                        sources,
                        &keys,
                        &Sink { place: format!("{} name", inner.place), ..inner.clone() },
                    ));
                    copied_from = keys[0].span.end;
                }
            }
            text.push_str(&source[copied_from..values[0].span.start]);
            text.append(self.json_node(sources, &values, &inner));
        }
        text.push_str(&source[last.span.end..span.end]);
        text
    }
}

fn children(node: &Node) -> Vec<(Option<&Node>, &Node)> {
    match &node.kind {
        Kind::Object(members) => members.iter().map(|(key, value)| (Some(key), value)).collect(),
        _ => node.items().iter().map(|item| (None, item)).collect(),
    }
}
