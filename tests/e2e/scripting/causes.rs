//! A run that fails, or leaves its input out, says why.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use crate::rig::{Rig, tools};

/// Serves TLS with a certificate of its own, and answers anything with an error. It ends with its input.
const SERVER: &str = r#"
import http.server, ssl, sys, threading
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("cert.pem", "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"https://127.0.0.1:{server.server_port}", flush=True)
sys.stdin.read()
"#;

fn self_signed_server(rig: &Rig) -> (Child, String) {
    let make = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1";
    tools::succeed(&mut rig.command(tools::require("openssl"), &make.split_whitespace().collect::<Vec<_>>()));
    let mut command = rig.command(tools::python(), &["-c", SERVER]);
    let mut server =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (server, url)
}

#[test]
fn an_untrusted_certificate_is_named_at_once_with_a_remedy_that_works() {
    let rig = Rig::new(80, 24);
    let (mut server, url) = self_signed_server(&rig);
    let rig = rig.env("DEEPSEEK_BASE_URL", &url);
    let failed = rig.run(&["--print", "hello"]);
    assert!(failed.code == 1 && failed.stderr.contains("The certificate of 127.0.0.1"), "{failed:?}");
    assert!(failed.stderr.contains("NODE_EXTRA_CA_CERTS") && !failed.stderr.contains("retry"), "{failed:?}");

    let doctor = rig.run(&["--doctor"]);
    assert!(doctor.code == 1 && doctor.stdout.contains("To fix: set NODE_EXTRA_CA_CERTS"), "{doctor:?}");
    let mended = rig.clone().env("NODE_EXTRA_CA_CERTS", rig.path("cert.pem")).run(&["--doctor"]);
    assert!(mended.stdout.contains("ok   network"), "{mended:?}");
    server.wait().unwrap();
}

#[test]
fn a_proxy_that_refuses_and_a_name_without_an_address_are_named() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = proxy.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            _ = client.write_all(b"HTTP/1.1 407 Sign in\r\nContent-Length: 0\r\n\r\n");
        }
    });
    // No query can hold a label this long, so the name never leaves this machine.
    let rig = Rig::new(80, 24).env("DEEPSEEK_BASE_URL", format!("https://{}.invalid", "a".repeat(64)));
    let unresolved = rig.run(&["--doctor"]);
    assert!(unresolved.stdout.contains("FAIL network     DNS has no address for aaa"), "{unresolved:?}");

    let refused = rig.env("HTTPS_PROXY", format!("http://me:hunter22@{address}")).run(&["--doctor"]);
    assert!(refused.stdout.contains(&format!("The proxy {address} gives no way")), "{refused:?}");
    assert!(refused.stdout.contains("407") && !refused.stdout.contains("hunter22"), "{refused:?}");
}

#[test]
fn a_dash_includes_piped_input_and_words_alone_leave_it_unread_and_say_so() {
    let rig = Rig::new(80, 24)
        .program("dtui", &format!("exec '{}' --agent demo \"$@\"", env!("CARGO_BIN_EXE_dtui")));
    let run = |script: &str| rig.command("sh", &["-c", script]).output().unwrap();
    let included = run("echo the diff | dtui --print look at - closely");
    assert!(included.stdout.ends_with(b"Echo: look at\n\nthe diff\n\nclosely\n"), "{included:?}");
    assert!(included.stderr.is_empty(), "{included:?}");

    for script in
        ["echo the diff | { dtui --print look; cat; }", "echo the diff > f; { dtui --print look; cat; } < f"]
    {
        let left = run(script);
        assert!(left.stdout.ends_with(b"Echo: look\nthe diff\n"), "{left:?}");
        assert_eq!(String::from_utf8_lossy(&left.stderr).matches("left unread").count(), 1, "{left:?}");
    }
    assert_eq!(run(": | dtui --print look at -").status.code(), Some(2));

    let idle = rig.piped(&["--agent", "demo", "--print", "look"]).wait_exit();
    assert_eq!((idle.code, idle.stderr.as_str()), (0, ""));
}
