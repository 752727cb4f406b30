from .helpers import run_script


def test_a_map_after_the_caller_has_used_threaded_libraries_and_databases(mongo_url):
    output = run_script(f"""
        import sqlite3, pymongo, torch
        from sklearn.cluster import KMeans
        from great_ai.utilities import parallel_map

        points = torch.rand(300, 300)
        layer = torch.nn.Linear(300, 300)
        model = KMeans(3).fit(layer(points).detach().numpy())
        database = sqlite3.connect("rows.db")
        database.execute("create table rows (label)")
        mongo = pymongo.MongoClient({mongo_url!r})
        mongo.admin.command("ping")

        def label(row):
            with pymongo.MongoClient({mongo_url!r}) as client:
                client.admin.command("ping")
            return int(model.predict(layer(points).detach().numpy())[row])

        labels = list(parallel_map(label, range(6), concurrency=2))
        database.executemany("insert into rows values (?)", zip(labels))
        print(labels == list(map(label, range(6))), *database.execute("select count() from rows"))
    """)
    assert output == "True (6,)\n"
