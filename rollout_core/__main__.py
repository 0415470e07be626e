from rollout_core.cli.main import start

if __name__ == "__main__":
    start()
