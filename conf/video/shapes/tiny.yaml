corpus: { clips: 60, changing_videos: 10, test_clips: 6 }
