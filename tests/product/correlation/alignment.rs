//! Which requests of the replays belong together, and in what order.

use super::*;

#[test]
fn racing_reads_get_one_order_and_a_read_stays_behind_its_source() {
    let names = |paths: [&'static str; 4]| {
        let correlated = learn(&|replay| {
            let answer = || message("", "application/json", json!({"id": 40 + replay}));
            let call = |path: &str| ("GET", to(&path.replace('N', &(40 + replay).to_string())), 200, answer());
            std::iter::once(("GET", to("/"), 200, html("."))).chain(paths.map(call)).collect()
        });
        correlated.session.test_cases[0].requests().skip(1).map(|request| request.name.clone()).collect_vec()
    };
    let sorted = ["GET /me", "GET /news", "GET /cart/*", "GET /slow"];
    assert_eq!(names(["/slow", "/news", "/me", "/cart/N"]), sorted);
    assert_eq!(names(["/slow", "/me", "/news", "/cart/N"]), sorted);
    assert_eq!(names(["/z", "/news", "/me", "/cart/N"]), ["GET /z", "GET /news", "GET /me", "GET /cart/*"]);
}

#[test]
fn files_that_only_one_replay_fetched_or_fetched_again_are_not_taken_for_one() {
    let files = |paths: [[&'static str; 3]; 2]| {
        let correlated =
            learn(&|replay| ["/"].iter().chain(&paths[replay]).map(|path| ("GET", to(path), 200, html("."))).collect());
        let requests = correlated.session.test_cases[0].requests().collect_vec();
        assert!(requests.iter().all(|request| request.generate.is_empty()));
        let resources = requests.iter().flat_map(|request| &request.resources).map(|file| file.url.outline());
        resources.chain(requests[1..].iter().map(|request| request.url.outline())).sorted().collect_vec()
    };
    let (bullets, lens) = ("/i/3_bullets.png", "/i/magnifier.png");
    assert_eq!(files([[bullets, lens, bullets], [bullets, lens, lens]]), [bullets, lens]);
    assert_eq!(files([["/a.png", "/b.png", bullets], ["/a.png", "/b.png", lens]]), ["/a.png", "/b.png"]);
}

#[test]
fn a_request_that_only_one_replay_sent_is_left_out_and_listed() {
    let correlated = learn(&|replay| {
        vec![("GET", to("/"), 200, html(".")), ("GET", to(["/api/news", "/other/x/y"][replay]), 200, html("."))]
    });
    assert_eq!(correlated.session.test_cases[0].requests().count(), 1);
    assert_eq!(correlated.notes[0].differences[0].requests.keys().collect_vec(), ["GET /api/news", "GET /other/x/y"]);
}

#[test]
fn replays_that_took_different_paths_are_refused() {
    let correlated = learn(&|replay| vec![("GET", to("/"), [200, 404][replay], html("."))]);
    assert!(correlated.failures[0].message.contains("the replays took different paths, at GET /"));
}
