from viewfold_app.cli.main import main

main()
