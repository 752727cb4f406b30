from playwright.sync_api import expect

SLOW_TO_SCORE = """
    import time
    from pathlib import Path
    from great_ai import GreatAI, monitor

    def patience(expected, outputs):
        while not Path("may-score").exists():
            time.sleep(0.05)
        return 1.0

    @GreatAI.create
    @monitor(metrics={"patience": patience})
    def echo(text: str) -> str:
        return text
"""


def test_the_score_arrives_by_itself_and_any_period_can_be_typed(serve, page, tmp_path):
    server = serve(SLOW_TO_SCORE, "--no-reload")
    trace_id = server.predict(text="a")["trace_id"]
    server.put(f"/traces/{trace_id}/feedback", json={"feedback": "a"})

    page.goto(f"{server.url}/dashboard/")
    figures = page.locator(".figures")
    expect(figures).to_contain_text("Being worked out")
    (tmp_path / "may-score").touch()
    expect(figures).to_contain_text("Accuracy100%")

    page.get_by_label("To", exact=True).fill("2020-01-31")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#live")).to_contain_text("No predictions in this period")
    page.get_by_role("link", name="7d").click()
    expect(figures).to_contain_text("Predictions1")
