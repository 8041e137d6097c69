# Each file is pinned to a commit of a public GitHub repository, and is stored in a folder named after its set.
douban:
  content: Books (96,041 ratings) and music (69,709), 1 to 5, with 1,566 shared users
  credit: Zhu et al., IJCAI 2020
  terms: The repository's licence is GPL-3.0, which may not cover the data; ask the data's owners before you redistribute it or use it beyond research
  repository: fengzhu1/GA-DTCDR
  commit: 11a1dc6fda5148c8b1ce412ed4e2f0c4f124e2d0
  files:
    book.dat: {path: Data/douban_book/ratings.dat, sha256: cc1c191fabe2e05e95cd6dbe7be19d13ed3e1b27b80be2050e4f6b4e40945ddd}
    music.dat: {path: Data/douban_music/ratings.dat, sha256: 40944be25f79e6cf80ab9acf0dca8f4b9b9fe2724a068702294608883ad46775}
ml-latest-small:
  content: 'MovieLens: 100,836 film ratings, 0.5 to 5, with titles and IMDb ids'
  credit: Harper and Konstan, 2015; GroupLens, University of Minnesota
  terms: For research, with acknowledgement and without implied endorsement; commercial use needs GroupLens's permission
  repository: basurakid/filmFRIEND
  commit: af4d6b0d13d462998dfceb9b75eae586803f6ee2
  files:
    ratings.csv: {path: ml-latest-small/ratings.csv, sha256: aa289ca83157595d0df6aea1be6a4ded676ddc4385472e8313a8ed9805352646}
    links.csv: {path: ml-latest-small/links.csv, sha256: eacd75fa0fd313725f88bde5f09afd6a661d51c2d538a96e2995eab60cd54de3}
    movies.csv: {path: ml-latest-small/movies.csv, sha256: 5a5f32dd9bb3797b8e728a1b98958789d2b13f294a69fdfbc5727f8a9611aa07}
movietweetings:
  content: 100,000 film ratings from tweets, 0 to 10, by IMDb id
  credit: Dooms et al., 2013
  terms: MIT licence
  repository: RodolfoViana/MovieTweetings
  commit: 004a80f1b271e900eea5a5e4b8b7ac6111db8095
  files:
    ratings.dat: {path: snapshots/100K/ratings.dat, sha256: c0dd868c2632d10002ebc928ddc5345f33adeaa59eca52c2941c26a2c5e36fd6}
    movies.dat: {path: snapshots/100K/movies.dat, sha256: e63fb84bc734e3c574f135634a40d3cbafab22b8f94f5fc0b80f80d1d2076efc}
amazon:
  content: The CDRIB paper's cold-start splits, game with video and cloth with sport; no ratings
  credit: Cao et al., ICDE 2022
  terms: The repository's licence is MIT, which may not cover the data; ask the data's owners before you redistribute it or use it beyond research
  repository: cjx96/CDRIB
  commit: bd9894565ce06e9ab187f8a52ba03919aaee5e13
  files:
    game/train.txt: {path: dataset/game_video/train.txt, sha256: 758f443fde7211f7253d22999d4c94eb6a07ba10661d38ef3a72a5c78c70105f}
    game/valid.txt: {path: dataset/game_video/valid.txt, sha256: e6dace5c64d53c0df3b09ed606a530b22d5147da068c0ae4e5bf8f805381a973}
    game/test.txt: {path: dataset/game_video/test.txt, sha256: b61703adcb7c9b0a8e4b61c865b650aee05b84fba7e15d690f0b50df3aa85bdc}
    video/train.txt: {path: dataset/video_game/train.txt, sha256: fcba16c5d28a052ae4251d5db055397fac34cb9a6bba36506d195982aacae887}
    video/valid.txt: {path: dataset/video_game/valid.txt, sha256: 2da785b3a1e7e1dbb4c0fcc35e47ea8654b7c4dbd4313f808da2a4e346cde812}
    video/test.txt: {path: dataset/video_game/test.txt, sha256: ba2cb882b8369635a2d72703f4ccbd961475064479c8727ef7cc3d973e800abd}
    cloth/train.txt: {path: dataset/cloth_sport/train.txt, sha256: 12885bf488ae0e3ef11c4dbc518f4bcc82dcccca799ae0506a21a4ce1ccff0c2}
    cloth/valid.txt: {path: dataset/cloth_sport/valid.txt, sha256: f53c435ca8ec036048adcdf495e109dd7fc5f0917d1efdc29f4817f86a3f8fee}
    cloth/test.txt: {path: dataset/cloth_sport/test.txt, sha256: 4980e2e43f9523f9f4633e36e7c84b84caa0d09324f7c768d4985425a2832077}
    sport/train.txt: {path: dataset/sport_cloth/train.txt, sha256: 9c85ed3ce03c67d97cbf5f7789c70d74e47187d7ec0c5d220943f7ed4a92a4fc}
    sport/valid.txt: {path: dataset/sport_cloth/valid.txt, sha256: a7a61b75096decef81dc5e59efee15bf5af748ba123ddb22d373fc71ae4537df}
    sport/test.txt: {path: dataset/sport_cloth/test.txt, sha256: 6f15fea0aa3ec02e4609aa4245ac7a4c6ea3c5e30d662ed1155698ab606e2582}
yahoo-movies:
  content: 62,156 film ratings with four criteria, 1 to 13
  credit: Yahoo! Movies users
  terms: No licence is known; do not redistribute, and ask the owners before any use beyond research
  repository: an888ha/multi_criteria_recommender_system
  commit: 44a655c22b71ace4c3b9751f79ee9a0aafe9991e
  files:
    data_movies.txt: {path: data_movies.txt, sha256: c7dfef5eadb8f57c277c161646b08916c13cee5c44d552a02da3a94cc51ffbbd}
uci-restaurants:
  content: 1,161 restaurant ratings with two criteria, 0 to 2
  credit: Ponce Medellín and González Serna, 2011
  terms: See 'Restaurant & consumer data' in the UCI Machine Learning Repository
  repository: liyenhsu/restaurant-data-with-consumer-ratings
  commit: e05bffd5eafe43cb27b9722476e770d47639d3ef
  files:
    rating_final.csv: {path: data/rating_final.csv, sha256: fc994ea4e872365fc63e7f0bc970b36f86edeb4e80218d6a674a3d0e51181901}
