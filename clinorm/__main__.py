from clinorm.cli.main import main

main()
