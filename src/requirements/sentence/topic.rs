//! Tells from its vocabulary what a sentence is about, and whether it dodges its target.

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
     return)s? (?:almost )?(?:immediately|at once)",
);
static THROUGHPUT: Phrase = Phrase::anywhere(
    "throughput|(?:requests|transactions|(?:many|more|enough|(?:number|volume|lot|lots|hundreds|thousands|\
     millions)s? of)(?: [a-z]+){1,4}) (?:per|a|an|each|every) (?:second|minute|hour|day)|(?:transaction|request|\
     message|processing|arrival|ingest~|data) rates?|(?:high|higher|sufficient|steady) rates?|keep (?:up|pace) with|\
     rate at which",
);
static CAPACITY: Phrase = Phrase::anywhere(
    "(?:concurrent|simultaneous) (?:[a-z]+ )?[a-z]+s|scalab~|(?:to|shall|must|should|will|can) scale|scales|\
     (?:large|high|huge|growing|increasing|increased|unlimited|expected|greater|massive) (?:numbers?|volumes?|\
     amounts?) of|(?:hundreds|thousands|millions) of|(?:support~|handl~|serv(?:e|es|ing)|accommodat~|cope with|\
     withstand|sustain|absorb|bear|survive) (?:[a-z']+ ){0,4}(?:load|loads|traffic|growth|demand|volumes?|spikes?|\
     surges?|peaks?|crowds?|rush|increase)|(?:many|multiple|several|more|numerous|lots of|\
     number of) (?:[a-z]+ ){1,5}(?:at once|at the same time|simultaneously|concurrently)|(?:support~|handl~|serve|\
     accommodat~|cope with|room for) (?:a |an |the |any |as )?(?:many|more|multiple|additional|numerous|growing|\
     large|lots of|number of) (?:[a-z]+ )?(?:users|customers|clients|visitors|people|connections|sessions|audience|\
     base)|(?:enough|sufficient|spare|adequate) capacity|capacity (?:to|for)|(?:base|traffic|business|data|\
     volumes?) grows|(?:growth|increase|rise) (?:in|of) (?:the )?(?:number|users|customers|traffic|load)",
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
     proportion~|linear~|relative to",
);
static ERROR_RATE: Phrase = Phrase::anywhere("(?:error|failure) rates?");

/// Whatever numbers these sentences hold, they are about another quality.
static OTHER_QUALITY: Phrase = Phrase::anywhere(
    "up ?time|down ?time|availability (?:of #|shall|must|should|will|rate|target)|(?:#|%) availab~|mtbf|mttr|rto|\
     rpo|(?:available|operational|online|accessible|be up|running) (?:[a-z]+ ){0,4}(?:# (?:%|percent|hours (?:a|\
     per)|x[0-9]*|/ #|days)|between)|between failures|outages?|lock(?:s|ed)? (?:out|the account|an account)|lockout|\
     (?:failed|unsuccessful|invalid|incorrect) (?:[a-z]+ ){0,2}(?:attempts?|logins?|passwords?)|brute force|\
     surveyed|respondents|satisf(?:ied|action)|(?:code|test) coverage|(?:of|no|without|after|with|minimal|\
     any) (?:[a-z]+ )?training|untrained|learn|learnt|learned|learnab~|learning curve|intuitive~|novices?|\
     first time users?|without (?:any )?(?:help|assistance|instruction~)",
);
/// A time in these sentences is not the time that the system takes to answer.
static OTHER_DEADLINE: Phrase = Phrase::anywhere(
    "inactiv~|idle|expir~|(?:log|logs|logged|sign|signed) (?:[a-z]+ ){0,2}(?:out|off) (?:[a-z]+ )?after|locked|\
     valid for|revok~|breach~|intrusion~|attacks?|virus~|vulnerab~|patch~|recover~|restor~|fail ?over|disaster|\
     crash~|(?:after|of|from) (?:a|an|any) (?:[a-z]+ )?(?:failure|fault)|repair~|fixed|maintenance|retain~|\
     retention|kept for|purg~|unavailable|take over|standby|offline|be down|times? out|timed out|cached?|install~|\
     deploy~|upgrad~|developers?|programmers?|technicians?|help ?desk|support (?:team|staff|desk|engineers?)|\
     (?:business|working) (?:days?|hours?) of|new users?|first (?:use|attempt|try)|eas(?:y|ily)|understand~|\
     (?:users|customers|be able to) (?:shall |will )?(?:find|locate)",
);
static PERSON_ACTS: Phrase = Phrase::anywhere("(?:shall|must|should|will) be able to|can");
static PANEL: Phrase =
    Phrase::first("(?:at least )?# (?:%|percent|out) of (?:[a-z#]+ ){0,2}(?:users|customers|people|employees|staff)");
static MINUTES: Phrase = Phrase::anywhere("(?:#|a|an) (?:minutes?|mins?|hours?)");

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

pub fn is_other_quality(words: &Words) -> bool {
    static NAMED_METRIC: Phrase =
        Phrase::anywhere("response times?|latency|throughput|(?:concurrent|simultaneous) users");
    words.mentions(&OTHER_QUALITY) && !words.mentions(&NAMED_METRIC)
}

pub fn has_other_deadline(words: &Words) -> bool {
    static NAMED_METRIC: Phrase = Phrase::anywhere(
        "(?:response|load) times?|latency|ms|milliseconds|percentile|\
         (?:load|respond|open|appear|render|return)s? (?:in|within) (?:[a-z]+ ){0,3}# (?:s|secs?|seconds?)",
    );
    // Minutes that a person needs for a task measure usability.
    let is_human_task = words.mentions(&MINUTES)
        && (words.mentions(&PANEL) || words.locate(&PERSON_ACTS).is_some_and(|verb| words.has(&PEOPLE, 0..verb.start)));
    (words.mentions(&OTHER_DEADLINE) || is_human_task) && !words.mentions(&NAMED_METRIC)
}

/// The limit that a sentence speaks of without giving a number.
pub fn unquantified(words: &Words) -> Option<Limit> {
    static COUNTED: Phrase =
        Phrase::anywhere("stations|nodes|terminals|sessions|connections|requests|records|transactions");
    if is_other_quality(words) {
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
