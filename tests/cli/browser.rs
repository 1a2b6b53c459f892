//! Asks headless Chromium about a page.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::output_of;

const FLAGS: [&str; 10] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--allow-file-access-from-files",
    "--dump-dom",
];

/// A page that shows others in frames and, once they have loaded, replaces itself with answers.
const HARNESS: &str = r#"<!DOCTYPE html><meta charset="utf-8"><body><script>
const frames = VIEWS.map(view => {
  const frame = document.createElement("iframe");
  frame.src = "file://" + view.path.split("/").map(encodeURIComponent).join("/");
  frame.style = `width: ${view.width}px; height: 800px; color-scheme: ${view.scheme}`;
  return document.body.appendChild(frame);
});
onload = () => {
  const ask = (window, document) => {
    const all = selector => [...document.querySelectorAll(selector)];
    try { return (QUESTION); } catch (error) { return String(error); }
  };
  const answers = frames.map(frame => ask(frame.contentWindow, frame.contentDocument));
  document.body.textContent = [...new TextEncoder().encode(JSON.stringify(answers))].join();
};
</script>"#;

/// A page as one reader sees it.
pub struct View<'a> {
    pub page: &'a Path,
    pub width: u32,
    pub is_dark: bool,
}

/// The value of a JavaScript expression in each view. It can use `window`, `document`, and
/// `all(selector)` for an array of elements. One browser serves all the views.
pub fn ask(views: &[View], question: &str) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let describe = |view: &View| {
        let scheme = if view.is_dark { "dark" } else { "light" };
        json!({"path": view.page, "width": view.width, "scheme": scheme})
    };
    let views = Value::from_iter(views.iter().map(describe)).to_string();
    let harness = folder.path().join("harness.html");
    fs::write(&harness, HARNESS.replace("QUESTION", question).replacen("VIEWS", &views, 1))
        .unwrap();

    let mut chromium = Command::new("chromium");
    chromium.args(FLAGS).arg(format!("--user-data-dir={}", folder.path().display()));
    let is_root = harness.metadata().unwrap().uid() == 0;
    if is_root {
        chromium.arg("--no-sandbox");
    }
    let dom = output_of(chromium.arg(harness)).unwrap();
    let body = dom.split_once("<body>").unwrap().1.split_once("</body>").unwrap().0;
    let bytes: Vec<u8> = body.split(',').map(|byte| byte.parse().unwrap()).collect();
    serde_json::from_slice(&bytes).unwrap()
}
