//! Recognises sentences that sound like performance but ask for a function or for another quality.

use crate::environment::{
    Unit,
    quantity::{PEOPLE, quantities},
    words::{Phrase, Words},
};

/// Whatever numbers these sentences hold, they are about another quality.
static OTHER_QUALITY: Phrase = Phrase::anywhere(
    "responsive (?:(?:on|across|to|for) (?:[a-z]+ )?(?:phones|tablets|mobile|devices|screens?)|design|layout)|\
     (?:white|screen|floor|parking) space|(?:prevent|forbid|block)s? (?:[a-z#]+ ){0,4}(?:simultaneous|\
     concurrent) (?:logins|sessions)|trained (?:[a-z]+ ){1,2}(?:shall|must|should|will|can)|maintainab~|\
     (?:code|software) (?:[a-z]+ ){1,3}(?:structured|documented|modular)|\
     up ?time|down ?time|availability (?:of #|shall|must|should|will|rate|target)|(?:#|%) availab~|mtbf|mttr|rto|\
     rpo|(?:available|operational|online|accessible|be up|running) (?:[a-z]+ ){0,4}(?:# (?:%|percent|hours (?:a|\
     per)|x[0-9]*|/ #|days)|between)|between failures|outages?|lock(?:s|ed)? (?:out|the account|an account)|lockout|\
     (?:failed|unsuccessful|invalid|incorrect) (?:[a-z]+ ){0,2}(?:attempts?|logins?|passwords?)|brute force|\
     surveyed|respondents|satisf(?:ied|action)|(?:code|test) coverage|(?:of|no|without|after|with|minimal|\
     any) (?:[a-z]+ )?training|untrained|learn|learnt|learned|learnab~|learning curve|intuitive~|novices?|\
     first time users?|without (?:any )?(?:help|assistance|instruction~)",
);
/// A time in these sentences is not the time that the system takes to answer.
static OTHER_DEADLINE: Phrase = Phrase::anywhere(
    "(?:link|code|token|voucher|offer)s? (?:[a-z]+ ){1,2}(?:used|redeemed|entered)|\
     life ?(?:time|span)|ttl|time to live|validity|(?:stay|remain|be)s? (?:visible|valid|on screen)|animat~|\
     (?:shown|displayed|visible) for (?:[a-z]+ ){0,3}# (?:s|secs?|seconds?|minutes?)|power (?:cut|loss|failure|outage)|\
     (?:users|customers|people|visitors) (?:[a-z]+ ){0,4}(?:grasp|recogni[sz]e|comprehend|master|figure out)|\
     inactiv~|idle|expir~|(?:log|logs|logged|sign|signed) (?:[a-z]+ ){0,2}(?:out|off) (?:[a-z]+ )?after|locked|\
     valid for|revok~|breach~|intrusion~|attacks?|vulnerab~|recover(?:s|ed)?|recovery time|fail ?over|disaster|\
     crash~|(?:after|of|from) (?:a|an|any) (?:[a-z]+ ){0,2}(?:failure|fault)|repair(?:ed)?|kept for|unavailable|\
     (?:service|system|operation|connection)s? (?:[a-z]+ ){1,2}restored|restore (?:the )?(?:service|operation)|\
     take over|standby|be down|times? out|timed out|be cached|(?:business|working) (?:days?|hours?) of|\
     first (?:use|attempt|try)|eas(?:y|ily)|understand~|(?:users|customers|be able to) (?:shall |will )?(?:find|\
     locate)",
);
/// Work that people do on a system. Beside a time of a few seconds, these words only name what is timed.
static UPKEEP: Phrase = Phrase::anywhere(
    "virus~|patch~|recover~|restor~|repair~|fix(?:ed|es)?|maintenance|retain~|retention|purg~|offline|cached?|\
     install~|deploy~|upgrad~|developers?|programmers?|technicians?|engineers?|help ?desk|new users?|\
     support (?:team|staff|desk|requests?|tickets?|calls?)|incidents?|severity|priority #|defects?|bugs?|complaints?|\
     (?:from|by) the (?:vendor|supplier|provider|contractor)|(?:vendor|supplier|support) (?:shall|must|will) respond|\
     resolved|escalat~|on call",
);
static PERSON_ACTS: Phrase = Phrase::anywhere("(?:shall|must|should|will) be able to|can");
static PERSON_MUST: Phrase = Phrase::first(
    "(?:the |a |an |each )?(?:user|customer|client|guest|buyer|member)s? (?:must|shall|has to|have to) (?:confirm|pay|\
     accept|reply|respond|verify|enter|complete|cancel)",
);
static PANEL: Phrase =
    Phrase::first("(?:at least )?# (?:%|percent|out) of (?:[a-z#]+ ){0,2}(?:users|customers|people|employees|staff)");
static MINUTES: Phrase = Phrase::anywhere("(?:#|a|an) (?:minutes?|mins?|hours?)");

/// In milliseconds. No chore of a person is done this fast.
const LONGEST_ANSWER: f64 = 2e4;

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
        && (words.mentions(&PANEL)
            || words.mentions(&PERSON_MUST)
            || words.locate(&PERSON_ACTS).is_some_and(|verb| words.has(&PEOPLE, 0..verb.start)));
    let is_brief = quantities(words).iter().any(|found| found.is(Unit::Ms) && found.value <= LONGEST_ANSWER);
    let is_upkeep = words.mentions(&UPKEEP) && !is_brief;
    (words.mentions(&OTHER_DEADLINE) || is_upkeep || is_human_task) && !words.mentions(&NAMED_METRIC)
}

/// In "shall list the vehicles by speed" the measure is data, and nothing asks for it to be good.
pub fn only_shows_a_measure(words: &Words) -> bool {
    static SHOWS: Phrase = Phrase::anywhere(
        "(?:shall|must|should|will|can|may|to|users?|be) (?:show|display|list|sort|filter|rank|record|log|report|\
         notif[yi]|inform|alert|warn|view|see|set|enter|edit|select|choose|configur|track|monitor|measur|plot|chart|\
         calculat|export|print)(?:e|ed|n|ged|ted)?",
    );
    static JUDGES: Phrase = Phrase::anywhere(
        "fast|faster|quick~|rapid~|prompt~|swift~|instant~|immediate~|timely|slowly|soon|real time|without|no|not|\
         never|minim~|little|negligible|short|low|high|good|[a-z]+(?:ptable|nable|ceable|tible)|efficient~|within|\
         large|huge|many|multiple|(?:hundreds|thousands|millions) of|keep (?:up|pace)|enough",
    );
    words.mentions(&SHOWS) && !words.mentions(&JUDGES)
}
