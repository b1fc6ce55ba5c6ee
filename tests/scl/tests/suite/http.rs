//! Scripts against a server on 127.0.0.1.

use std::sync::{Barrier, Mutex, mpsc};

use crate::server::{Server, response};
use crate::support::{FIRST_CODE_LINE, Repository, assert_run_error, play, reports, script};

const HEADER: &str = "CONSTANT h = 'Host: library^JAccept: */*^JUser-Agent: check'";

fn ok_server() -> Server {
    Server::start(|_| response(200, "", "ok"))
}

fn library(request: &str) -> String {
    if request.starts_with("GET /desk ") {
        response(200, "Set-Cookie: lang=en\r\nSet-Cookie: card7=c1; Path=/\r\n", "<b>slip:k42</b>")
    } else if request.contains("Cookie: card7=c1\r\n") && request.ends_with("&slip=k42") {
        response(303, "Location: /loans\r\n", "")
    } else if request.starts_with("GET /loans ") {
        response(200, "", "Due in May")
    } else {
        response(403, "", "")
    }
}

#[test]
fn users_borrow_books_with_a_cookie_a_token_and_a_redirect() {
    let server = Server::start(library);
    let definitions = format!(
        "{HEADER}\nCHARACTER*9 book, FILE = 'books', SCRIPT\nCHARACTER*40 card\n\
         CHARACTER*40 form\nTIMER t_post"
    );
    let code = server.fill(
        "ENTRY
        ACQUIRE MUTEX 'books'
        NEXT book
        SET form = 'book=' + book
        RELEASE MUTEX 'books'
        START TIMER t
        PRIMARY GET URI 'http://@/desk HTTP/1.0' ON 1 HEADER h
        LOAD RESPONSE_INFO HEADER ON 1 INTO card, WITH 'set-cookie,c*d*'
        LOAD RESPONSE_INFO BODY ON 1 INTO big
        DISCONNECT FROM 1
        SET i = ~LOCATE('slip:', big) + 5
        SET form = form + '&slip=' + ~EXTRACT(i, 3, big)
        SET i = ~LENGTH(form)
        CONVERT i TO s
        PRIMARY POST URI 'http://@/borrow HTTP/1.1' ON 1 HEADER h &
          ,WITH {'Cookie: ' + card, 'Content-Length: ' + s} &
          ,BODY form, RESPONSE TIMER t_post, RETURNING CODE n
        LOAD RESPONSE_INFO HEADER ON 1 INTO s, WITH 'Location'
        GET URI 'http://@' + s + ' HTTP/1.1' ON 1 HEADER h
        LOAD RESPONSE_INFO BODY ON 1 INTO big
        END TIMER t
        START TEST-CASE 'borrowed'
          IF (n <> 303) OR (big NOT_CONTAINS 'Due') THEN
            FAIL TEST-CASE
          ENDIF
        END TEST-CASE
        EXIT 0, KEEPALIVE",
    );
    let outcome =
        Repository::new(&script(&definitions, &code)).with("Data/books.fvr", "emma\nkim\nwalden\nulysses\n").play(2, 2);

    assert_eq!(outcome.failures(), [""; 0]);
    assert_eq!(outcome.passed, ["borrowed"; 4]);
    assert_eq!(outcome.timers, [("t".to_owned(), 4), ("t_post".to_owned(), 4)].into());
    let sent = outcome.requests.iter().map(|r| (&*r.method, r.primary, r.connection, r.status));
    let one_run = [("GET", true, 1, Some(200)), ("POST", true, 1, Some(303)), ("GET", false, 1, Some(200))];
    assert_eq!(sent.collect::<Vec<_>>(), one_run.repeat(4));
    assert_eq!(outcome.requests[2].url, server.fill("http://@/loans"));
    for book in ["emma", "kim", "walden", "ulysses"] {
        assert!(server.received().iter().any(|r| r.contains(&format!("book={book}&"))), "{book}");
    }
}

#[test]
fn a_request_carries_exactly_the_given_fields() {
    let server = Server::start(|_| "HTTP/1.1 200 X\r\nContent-Length: 9\r\n\r\n".into());
    let code = "HEAD URI 'http://@/a?b HTTP/1.0' ON 1 HEADER h &\n\
                ,WITH {'accept: text/html', 'X: 1'}, WITHOUT 'User-Agent'";
    assert!(reports(HEADER, &server.fill(code)).is_empty());
    let expected = "HEAD /a?b HTTP/1.0\r\nHost: library\r\naccept: text/html\r\nX: 1\r\n\r\n";
    assert_eq!(server.received(), [expected]);
}

#[test]
fn ids_run_in_parallel_and_results_wait_for_their_own_id() {
    let both_arrived = Barrier::new(2);
    let server = Server::start(move |_| {
        both_arrived.wait();
        response(201, "", "")
    });
    let code = "GET URI 'http://@/ HTTP/1.1' ON 1 HEADER h, RETURNING CODE n\n\
                GET URI 'http://@/ HTTP/1.1' ON 1 + 1 HEADER h, RETURNING CODE i\n\
                REPORT n, ' ', i\nDISCONNECT FROM 2\nREPORT n, ' ', i\n\
                SYNCHRONIZE REQUESTS\nREPORT n, ' ', i";
    assert_eq!(reports(HEADER, &server.fill(code)), ["0 0", "0 201", "201 201"]);
}

#[test]
fn synchronize_times_out_to_its_label() {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let server = Server::start(move |request| {
        if request.contains("/slow") {
            released.lock().unwrap().recv().unwrap()
        } else {
            release.send(()).unwrap();
        }
        response(200, "", "")
    });
    let slow = "GET URI 'http://@/slow HTTP/1.1' ON 1 HEADER h, RETURNING CODE n\n";
    let rest = "REPORT 'skipped'\nl:\nREPORT n\nGET URI 'http://@/go HTTP/1.1' ON 2 HEADER h\n\
                SYNCHRONIZE REQUESTS\nREPORT n";
    for (synchronize, trapped) in [
        ("SYNCHRONIZE REQUESTS, WITH TIMEOUT 1, ON TIMEOUT GOTO l\n", 0),
        ("ON ERROR GOTO l\nSYNCHRONIZE REQUESTS, WITH TIMEOUT 0\n", 1),
    ] {
        let outcome = play(HEADER, &server.fill(&[slow, synchronize, rest].concat()));
        assert_eq!(outcome.reports, ["0", "200"]);
        assert_eq!(outcome.trapped.len(), trapped);
    }
}

#[test]
fn responses_are_loaded_raw_and_cut_off() {
    const CHUNKS: &str = "2\r\nhi\r\n0\r\n\r\n";
    let server = Server::start(|request| match request.split(' ').nth(1) {
        Some("/chunks") => format!("HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n{CHUNKS}"),
        Some("/long") => response(200, "", &"x".repeat(100_000)),
        _ => "HTTP/1.0 200 X\r\nA: 1\r\nB: 2\r\n\r\nto the end".into(),
    });
    let code = "GET URI 'http://@/long HTTP/1.1' ON 1 HEADER h\n\
                LOAD RESPONSE_INFO BODY ON 1 INTO s\nSET n = ~LENGTH(s)\nREPORT n\n\
                GET URI 'http://@/chunks HTTP/1.1' ON 1 HEADER h\n\
                LOAD RESPONSE_INFO BODY ON 1 INTO s\nREPORT s\n\
                GET URI 'http://@/ HTTP/1.1' ON 1 HEADER h\n\
                LOAD RESPONSE_INFO BODY ON 1 INTO s\nREPORT s\n\
                LOAD RESPONSE_INFO HEADER ON 1 INTO s\nREPORT s";
    let expected = ["200", CHUNKS, "to the end", "A: 1\r\nB: 2\r\n"];
    assert_eq!(reports(HEADER, &server.fill(code)), expected);
}

#[test]
fn misuse_is_a_run_time_error() {
    let (server, other) = (ok_server(), ok_server());
    let get = "GET URI 'http://@/ HTTP/1.1' ON 1 HEADER h";
    let post = "POST URI 'http://@/ HTTP/1.1' ON 1 HEADER h";
    for (code, expected) in [
        ("GET URI 'https://@/ HTTP/1.1' ON 1 HEADER h".to_owned(), "https is not supported"),
        ("GET URI 'http://@/' ON 1 HEADER h".to_owned(), "does not end in HTTP"),
        ("GET URI '/a HTTP/1.0' ON 1 HEADER h".to_owned(), "not of the form"),
        ("GET URI 'http://@/a b HTTP/1.0' ON 1 HEADER h".to_owned(), "unencoded ' '"),
        (format!("{get}, WITH {{s}}"), "WITH item is empty"),
        (format!("{get}, WITH {{'A: 1^JB: 2'}}"), "not one `Name: value`"),
        (format!("{post}, WITH {{'Content-Length: 1'}}, BODY 'ab'"), "the body has 2 bytes"),
        (format!("{post}, BODY 'ab', RETURNING STATUS n"), "no Content-Length"),
        (format!("{}\n{get}", get.replace("HTTP/1.1", "HTTP/1.0")), "DISCONNECT before reuse"),
        (format!("{get}, WITH {{'Connection: close'}}\n{get}"), "DISCONNECT before reuse"),
        (format!("{get}\n{}", other.fill(get)), "another host"),
        (format!("{get}\nCONNECT TO '@' ON 1"), "already open"),
        (format!("{get}\nLOAD RESPONSE_INFO HEADER ON 1 INTO s, WITH 'Age'"), "has no \"Age\""),
        (format!("{get}\nCALL a\nSUBROUTINE a\nLOAD RESPONSE_INFO BODY ON 1 INTO s\nEND SUBROUTINE"), "same routine"),
    ] {
        assert_run_error(HEADER, &server.fill(&code), expected);
    }
}

#[test]
fn a_transport_failure_sets_the_status_or_blames_the_request() {
    let server = Server::start(|_| String::new());
    let code = "GET URI 'http://@/ HTTP/1.0' ON 1 HEADER h, RETURNING STATUS n\n\
                SYNCHRONIZE REQUESTS\nREPORT n\nLOAD RESPONSE_INFO BODY ON 1 INTO s\n\
                GET URI 'http://@/ HTTP/1.0' ON 2 HEADER h\nSYNCHRONIZE REQUESTS\nREPORT 'skipped'";
    let outcome = play(HEADER, &server.fill(code));
    assert_eq!(outcome.reports, ["-1"]);
    let lines: Vec<_> = outcome.errors.iter().map(|error| error.line - FIRST_CODE_LINE).collect();
    assert_eq!(lines, [3, 4]);
    assert_eq!(outcome.requests.iter().map(|r| r.status).collect::<Vec<_>>(), [None, None]);
}

#[test]
fn connect_sends_whole_urls_to_a_proxy() {
    let (proxy, origin) = (ok_server(), ok_server());
    let get = origin.fill("GET URI 'http://@/a HTTP/1.0' ON 1 HEADER 'Host: x'");
    assert!(reports("", &(proxy.fill("CONNECT TO '@' ON 1\n") + &get)).is_empty());
    assert_eq!(proxy.received(), [origin.fill("GET http://@/a HTTP/1.0\r\nHost: x\r\n\r\n")]);
    assert!(origin.received().is_empty());
}
