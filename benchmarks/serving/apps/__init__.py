"""The services under test. Each peer reads its workload's name from the environment."""
