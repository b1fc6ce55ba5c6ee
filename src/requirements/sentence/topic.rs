//! Tells from its vocabulary what a sentence is about, and whether it dodges its target.

use super::other_quality::{has_other_deadline, is_other_quality, only_shows_a_measure};
use crate::environment::{
    Aspect, cell,
    limit::Limit,
    quantity::PEOPLE,
    words::{Phrase, Words},
};

pub static SPEED: Phrase = Phrase::anywhere(
    "(?:response|load|loading|processing|wait|waiting|turnaround|execution|start ?up|render|rendering|round trip|\
     reaction|query|search|median) times?|time to first|latenc~|fast|faster|(?:be|is|are|feels?|\
     and) (?:very )?quick|quick (?:respon~|results?|access)|quickly|rapid|rapidly|promptly|prompt respon~|swift~|\
     speed|speedy|snappy|sluggish|slow~|lag|lags|laggy|delay|(?:long|no|any|[a-z]+ble) (?:delays|pauses?|waits?)|\
     instant|instantly|instantaneous~|responsiveness|(?:feels?|remains?|stays?|be) responsive|timely|(?:near|\
     in) real time|p[0-9.]{2,}|percentile|(?:reasonable|acceptable|short|minimal|good|little) (?:amount of |\
     period of )?time|(?:kept|left|users?|customers?) waiting|(?:not|never) (?:have to |need to )?wait|(?:takes?|\
     wait) (?:too )?long|(?:few|couple of|several|within|matter of) (?:milli)?seconds|(?:respond|load|appear|open|\
     return)s? (?:almost )?(?:immediately|at once)|as soon as possible|\
     (?:not|never|without) (?:freez|hang|stall|stutter)~|\
     (?:without|no) (?:[a-z]+ ){0,3}wait(?:ing)?|takes? (?:ages|forever|a long time|an age)",
);
static THROUGHPUT: Phrase = Phrase::anywhere(
    "throughput|(?:requests|transactions|(?:many|more|enough|(?:number|volume|lot|lots|hundreds|thousands|\
     millions)s? of)(?: [a-z]+){1,4}) (?:per|a|an|each|every) (?:second|minute|hour|day)|(?:transaction|request|\
     message|processing|arrival|ingest~|data) rates?|(?:high|higher|sufficient|steady) rates?|keep (?:up|pace) with|\
     (?:in a given|per unit(?: of)?) time|\
     rate at which|at the (?:same )?(?:rate|pace)|(?:line|wire) rate|backlogs? (?:[a-z]+ ){0,2}(?:build|grow|form)~",
);
static CAPACITY: Phrase = Phrase::anywhere(
    "(?:under|during|at) (?:[a-z]+ )?(?:heavy|high|peak|full|extreme|increased) (?:load|traffic|demand)|\
     (?:support~|handl~|serv(?:e|es|ing)|accommodat~|used by) (?:the |its |our )?(?:all|whole|entire|every~) \
     (?:[a-z]+ ){0,4}(?:at once|at the same time|simultaneously|concurrently)|\
     (?:concurrent|simultaneous) (?:[a-z]+ )?[a-z]+s|scalab~|(?:to|shall|must|should|will|can) scale|scales|\
     (?:large|high|huge|growing|increasing|increased|unlimited|expected|greater|massive) (?:numbers?|volumes?|\
     amounts?) of|(?:hundreds|thousands|millions) of|(?:support~|handl~|serv(?:e|es|ing)|accommodat~|cope with|\
     withstand|sustain|absorb|bear|survive) (?:[a-z']+ ){0,4}(?:load|loads|traffic|growth|demand|volumes?|spikes?|\
     surges?|peaks?|crowds?|rush|increase)|(?:many|multiple|several|more|numerous|lots of|\
     number of) (?:[a-z]+ ){1,5}(?:at once|at the same time|simultaneously|concurrently)|(?:support~|handl~|serve|\
     accommodat~|cope with|room for) (?:a |an |the |any |as )?(?:many|more|multiple|additional|numerous|growing|\
     large|lots of|number of) (?:[a-z]+ )?(?:users|customers|clients|visitors|people|connections|sessions|audience|\
     base)|(?:enough|sufficient|spare|adequate) capacity|capacity (?:to|for)|(?:base|traffic|business|data|\
     volumes?|company|organi[sz]ation|demand|load|usage) (?:grows|expands|increases|rises|doubles)|\
     (?:without|no) (?:[a-z]+ ){0,2}(?:(?:loss|degradation|drop) (?:of|in) performance|performance (?:loss|degrad~))|\
     (?:growth|increase|rise) (?:in|of) (?:the )?(?:number|users|customers|traffic|load)",
);
/// One person who acts on several things at once is no load.
static BULK_ACTION: Phrase = Phrase::anywhere(
    "(?:(?:allow|enable|let)s? (?:a|an|the|each) [a-z]+(?: to)?|(?:a|the) user (?:can|may|shall be able to)) [a-z]+ \
     (?:multiple|several|many)",
);
pub static DEMAND: Phrase =
    Phrase::anywhere("users?|customers?|traffic|load|volumes?|transactions|requests|orders|data|demand");
/// The place on the network is a load that the system has to bear.
static NETWORK_REACH: Phrase =
    Phrase::anywhere("(?:any|every) (?:point|place|location|where) (?:on|in|of) the network|anywhere on the network");
static CONSUMES: Phrase = Phrase::anywhere(
    "usage|consum~|footprint|utili[sz]ation|occup~|leak~|low|little|minim~|excessive~|drain~|modest~|small|much|hog~|\
     sparing~|easy on|light~|frugal~|exhaust~|run out|economical~|reasonable|limited|overload~|saturat~",
);
static RESOURCES: Phrase =
    Phrase::anywhere("resources?|hardware|energy|power|watts?|machines|servers|nodes|infrastructure");
static EFFICIENT: Phrase = Phrase::anywhere(
    "efficien~|out of (?:the|its|each|every|a)|(?:best|most|good|optimal|full|better) use|(?:more|much|\
     most) (?:work|done)|the most (?:of|from)|(?:per|each|every) (?:unit|cpu|core|server|watt|node)|wast~|\
     proportion~|linear~|relative to|\
     for the (?:[a-z]+ ){1,3}(?:uses|used|consumes|consumed)",
);
static ERROR_RATE: Phrase = Phrase::anywhere("(?:error|failure) rates?");

static VAGUE: Phrase = Phrase::anywhere(
    "(?:appreciabl|noticeabl|perceptibl|perceivabl|acceptabl|unacceptabl|reasonabl|tolerabl)[ey]|as (?:fast|quick|\
     quickly|soon|little|many|low) as(?: possible)?|(?:adequate|sufficient|significant|substantial|undu|\
     excessive)e?(?:ly)?|satisfactor~|timely|negligible|good (?:performance|response)|(?:without|\
     no) (?:any )?(?:performance )?degrad~",
);
static REFERENCE: Phrase = Phrase::anywhere(
    "(?:(?:a|an|the|another) )?(?:separate|other|another) (?:section|document|chapter|specification|table)|\
     (?:section|appendix|annex|chapter|table|clause) (?:#|[0-9]~|[a-z])|elsewhere|tb[dcs]|to be (?:defined|\
     determined|agreed)|(?:defined|specified|stated|given|listed|described|agreed|set out|laid down) (?:in|\
     by) (?:the |a |an )?[a-z]+|(?:the|agreed) sla",
);

/// The limit that a sentence speaks of without giving a number.
pub fn unquantified(words: &Words) -> Option<Limit> {
    static COUNTED: Phrase =
        Phrase::anywhere("stations|nodes|terminals|sessions|connections|requests|records|transactions");
    if is_other_quality(words) || only_shows_a_measure(words) {
        return None;
    }
    let resource = cell::resource(words, 0..words.end());
    static MACHINE: Phrase = Phrase::anywhere("per (?:server|node|instance|machine)");
    let is_about_resources = resource.is_some() || words.mentions(&RESOURCES) || words.mentions(&MACHINE);
    let (aspect, counted) = if is_about_resources && words.mentions(&EFFICIENT) {
        (Aspect::Efficiency, "")
    } else if words.mentions(&THROUGHPUT) {
        (Aspect::Throughput, "")
    } else if words.mentions(&SPEED) && !has_other_deadline(words) {
        (Aspect::Time, "")
    } else if words.mentions(&ERROR_RATE) {
        (Aspect::ErrorRate, "")
    } else if is_about_resources && words.mentions(&CONSUMES) {
        (Aspect::Resource, resource.unwrap_or_default())
    } else if words.mentions(&NETWORK_REACH) {
        (Aspect::Capacity, "network")
    } else if words.mentions(&BULK_ACTION) {
        return None;
    } else {
        let rest = words.locate(&CAPACITY)?.start..words.end();
        let things = words.find(&COUNTED, rest.clone()).map(|found| words.word(found.start));
        (Aspect::Capacity, things.unwrap_or(if words.has(&PEOPLE, rest) { "users" } else { "" }))
    };
    Some(Limit::unquantified(aspect, counted))
}

/// A vague word beside a measured number only comments on it.
pub fn vague_phrase(words: &Words, limits: &[Limit]) -> Option<String> {
    let is_measured = limits.iter().any(|limit| limit.bound.is_some() && limit.aspect != Aspect::Capacity);
    Some(words.as_written(words.locate(&VAGUE).filter(|_| !is_measured)?).to_owned())
}

pub fn reference(words: &Words) -> Option<String> {
    Some(words.as_written(words.locate(&REFERENCE)?).to_owned())
}
