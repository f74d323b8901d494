//! The rig itself, on programs other than dtui: a check that cannot fail would hide every other failure.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::rig::Rig;

#[test]
fn the_rig_sees_styles_modes_and_stray_processes() {
    let rig = Rig::new(40, 10);
    let shell = rig.shell();
    shell.submit(r"printf '\e[1;31m宽%s\e[m\n' red");
    assert_eq!(shell.wait_for("宽red").style_of("宽red"), "fg=1 bold");

    let tmux = rig.tmux(r"printf '\033[1;31m宽red'; sleep 600");
    assert_eq!(tmux.wait_for("宽red").styled(), "‹fg=1 bold|宽red›");
    drop(tmux);

    shell.submit(r"clear; setsid sleep 700 & printf '\e[?1049h\e[>1u'; stty raw; exec true");
    assert_eq!(shell.wait_exit(), 0);
    assert_eq!(shell.terminal_changes(), ["alternate screen", "kitty keyboard", "tty settings"]);
    rig.wait_for_process("sleep 700").signal(crate::rig::Signal::TERM);
    rig.assert_no_process_left();
}

#[test]
fn the_model_holds_a_stream_until_it_is_released_and_can_drop_it() {
    let rig = Rig::new(80, 24);
    let model = rig.model().on("hello", "say first [hold] second [drop] third");
    let body = json!({"stream": true, "messages": [{"role": "user", "content": "hello"}]}).to_string();
    let mut socket = TcpStream::connect(model.url().trim_start_matches("http://")).unwrap();
    write!(socket, "POST /v1/messages HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    let mut reply = BufReader::new(socket);
    assert!(reply.by_ref().lines().any(|line| line.unwrap().contains("first")));

    model.release();
    let mut rest = String::new();
    reply.read_to_string(&mut rest).unwrap();
    assert!(rest.contains("second") && !rest.contains("third") && !rest.contains("message_stop"), "{rest}");
    assert_eq!(model.prompts(), ["hello"]);
}
