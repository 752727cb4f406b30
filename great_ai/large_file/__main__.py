from great_ai.cli.large_file import main

if __name__ == "__main__":
    main()
