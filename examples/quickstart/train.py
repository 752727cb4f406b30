"""Store the iris data as ground truth, train on its training split, and save the model."""

from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from great_ai import add_ground_truth, delete_ground_truth, query_ground_truth, save_model

MEASUREMENTS = ["sepal_length", "sepal_width", "petal_length", "petal_width"]


def store_ground_truth() -> None:
    """Replace any earlier upload. Predictions and their feedback lack the tag, and so stay."""
    iris = load_iris()
    delete_ground_truth("iris")
    add_ground_truth(
        [dict(zip(MEASUREMENTS, flower, strict=True)) for flower in iris.data.tolist()],
        iris.target_names[iris.target].tolist(),
        tags="iris",
        function="classify_iris",
        train_split_ratio=0.8,
        test_split_ratio=0.2,
    )


def load_split(split: str) -> tuple[list[list[float]], list[str]]:
    """Read one split back as rows of measurements and their species."""
    traces = query_ground_truth(["iris", split])
    flowers = [[trace.input[name] for name in MEASUREMENTS] for trace in traces]
    return flowers, [trace.feedback for trace in traces]


def main() -> None:
    store_ground_truth()
    model = LogisticRegression(max_iter=1000).fit(*load_split("train"))
    accuracy = model.score(*load_split("test"))
    print(f"Saved {save_model(model, 'iris')}, with {accuracy:.0%} accuracy on the test split.")


if __name__ == "__main__":
    main()
